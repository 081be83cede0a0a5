//! What steps themselves cost: a scan, and rounds that do no work. Each has only `dynamic`.

use std::io::{self, Write};

use dynpar::{Buffer, Device, Grid, Module};
use dynpar_demos::harness::{Results, Strategy, Tally, Workload, dynamic_limits, expect_equal};
use dynpar_kernels::step_costs as kernels;

/// The indices in each step of [`EmptyRounds`].
pub const STEP_LEN: u32 = 1024;

/// Exclusive prefix sums, into a second buffer.
pub struct Scan {
    module: Module,
    values: Buffer<u32>,
    sums: Buffer<u32>,
    expected: Vec<u32>,
}

impl Scan {
    /// Values below 64 in no simple order. The total of 2²⁶ of them fits in a `u32`.
    pub fn values(len: u32) -> Vec<u32> {
        (0..len).map(|at| at.wrapping_mul(0x9e37_79b1) >> 26).collect()
    }

    pub fn new(module: &Module, values: &[u32]) -> dynpar::Result<Self> {
        let sums = values.iter().scan(0, |total, value| Some(std::mem::replace(total, *total + value)));
        Ok(Self {
            module: module.with_limits(dynamic_limits())?,
            values: module.device().upload(values)?,
            sums: module.device().zeros(values.len())?,
            expected: sums.collect(),
        })
    }
}

impl Workload for Scan {
    const STRATEGIES: &[Strategy] = &[Strategy::Dynamic];

    type Output = Vec<u32>;

    fn device(&self) -> &Device {
        self.module.device()
    }

    fn input_bytes(&self) -> u64 {
        4 * self.values.len() as u64
    }

    fn poison(&mut self) -> dynpar::Result<()> {
        self.sums.fill(u32::MAX)
    }

    fn launch(&mut self, _: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        tally.add(self.module.launch::<kernels::scan>(Grid::new(1, 1), (&self.values, &mut self.sums))?)
    }

    fn output(&self) -> dynpar::Result<Vec<u32>> {
        self.sums.to_vec()
    }

    fn results(&self, sums: &Vec<u32>) -> Results {
        vec![("sums", sums.len().into())]
    }

    fn check(&self, sums: &Vec<u32>) -> Result<Results, String> {
        expect_equal(sums, &self.expected, |at| format!("sum {at}")).map(|()| Results::new())
    }

    fn write(&self, sums: &Vec<u32>, out: &mut dyn Write) -> io::Result<()> {
        sums.iter().try_for_each(|sum| writeln!(out, "{sum}"))
    }
}

/// Rounds of three steps that do nothing, one of them with a total that decides whether to go on.
pub struct EmptyRounds {
    module: Module,
    rounds: u32,
    done: Buffer<u32>,
}

impl EmptyRounds {
    pub fn new(module: &Module, rounds: u32) -> dynpar::Result<Self> {
        Ok(Self { module: module.with_limits(dynamic_limits())?, rounds, done: module.device().zeros(1)? })
    }
}

impl Workload for EmptyRounds {
    const STRATEGIES: &[Strategy] = &[Strategy::Dynamic];

    /// The rounds that ran.
    type Output = u32;

    fn device(&self) -> &Device {
        self.module.device()
    }

    fn input_bytes(&self) -> u64 {
        0
    }

    fn poison(&mut self) -> dynpar::Result<()> {
        self.done.fill(u32::MAX)
    }

    fn launch(&mut self, _: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        let args = (STEP_LEN, self.rounds, &mut self.done);
        tally.add(self.module.launch::<kernels::empty_rounds>(Grid::new(1, 1), args)?)
    }

    fn output(&self) -> dynpar::Result<u32> {
        self.done.read(0)
    }

    fn results(&self, &done: &u32) -> Results {
        vec![("rounds", done.into())]
    }

    fn check(&self, &done: &u32) -> Result<Results, String> {
        let rounds = self.rounds;
        (done == rounds).then(Results::new).ok_or_else(|| format!("it ran {done} rounds, not {rounds}"))
    }

    fn write(&self, done: &u32, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{done}")
    }
}

#[cfg(test)]
mod tests {
    use dynpar_demos::{KERNELS, harness};

    use super::*;

    #[test]
    fn both_give_the_known_results_and_refuse_poison() -> harness::Result<()> {
        let module = Device::cpu().load(&KERNELS)?;
        let (mut scan, mut rounds) = (Scan::new(&module, &[3, 0, 4, 1])?, EmptyRounds::new(&module, 5)?);
        assert_eq!(harness::verify(&mut scan, Strategy::Dynamic)?.output, [0, 3, 3, 7]);
        assert_eq!(harness::verify(&mut rounds, Strategy::Dynamic)?.output, 5);
        scan.poison()?;
        rounds.poison()?;
        assert!(scan.check(&scan.output()?).is_err() && rounds.check(&rounds.output()?).is_err());
        Ok(())
    }
}
