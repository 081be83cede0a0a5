//! Sorts numbers. The device sees unsigned integers only: other keys are mapped to those, in order.

mod sorter;

use std::cell::OnceCell;
use std::io::{self, Write};

use dynpar::{Device, Module};

use self::sorter::Sorter;
use crate::harness::{Results, Strategy, Tally, Workload, expect_equal};
use crate::input::Keys;

const SIGN: u64 = 1 << 63;

/// Keys on a device.
#[derive(Debug)]
pub struct Quicksort {
    device: Device,
    keys: Keys,
    sorter: Width,
    expected: OnceCell<Keys>,
}

#[derive(Debug)]
enum Width {
    Narrow(Sorter<u32>),
    Wide(Sorter<u64>),
}

impl Quicksort {
    /// Uploads the keys.
    pub fn new(module: &Module, keys: Keys) -> dynpar::Result<Self> {
        let wide = |keys: &[u64]| Sorter::new(module, keys).map(Width::Wide);
        let sorter = match &keys {
            Keys::U32(keys) => Width::Narrow(Sorter::new(module, keys)?),
            Keys::U64(keys) => wide(keys)?,
            Keys::I64(keys) => wide(&keys.iter().map(|&key| key as u64 ^ SIGN).collect::<Vec<_>>())?,
            Keys::F64(keys) => wide(&keys.iter().map(|&key| ordered_bits(key)).collect::<Vec<_>>())?,
        };
        Ok(Self { device: module.device().clone(), keys, sorter, expected: OnceCell::new() })
    }
}

/// The bits of negative floats ascend as the floats descend.
fn ordered_bits(key: f64) -> u64 {
    if key.is_sign_negative() { !key.to_bits() } else { key.to_bits() | SIGN }
}

fn from_ordered_bits(bits: u64) -> f64 {
    f64::from_bits(if bits & SIGN == 0 { !bits } else { bits ^ SIGN })
}

fn sorted(mut keys: Keys) -> Keys {
    match &mut keys {
        Keys::U32(keys) => keys.sort_unstable(),
        Keys::U64(keys) => keys.sort_unstable(),
        Keys::I64(keys) => keys.sort_unstable(),
        Keys::F64(keys) => keys.sort_unstable_by(f64::total_cmp),
    }
    keys
}

impl Workload for Quicksort {
    const STRATEGIES: &[Strategy] = Strategy::WITHOUT_WARP;

    /// The keys in ascending order.
    type Output = Keys;

    fn device(&self) -> &Device {
        &self.device
    }

    fn input_bytes(&self) -> u64 {
        self.keys.len() as u64 * if matches!(self.sorter, Width::Narrow(_)) { 4 } else { 8 }
    }

    fn poison(&mut self) -> dynpar::Result<()> {
        match &mut self.sorter {
            Width::Narrow(sorter) => sorter.poison(),
            Width::Wide(sorter) => sorter.poison(),
        }
    }

    fn launch(&mut self, strategy: Strategy, tally: &mut Tally) -> dynpar::Result<()> {
        match &mut self.sorter {
            Width::Narrow(sorter) => sorter.launch(strategy, tally),
            Width::Wide(sorter) => sorter.launch(strategy, tally),
        }
    }

    fn output(&self) -> dynpar::Result<Keys> {
        let bits = match &self.sorter {
            Width::Narrow(sorter) => return sorter.result().map(Keys::U32),
            Width::Wide(sorter) => sorter.result()?,
        };
        Ok(match self.keys {
            Keys::I64(_) => Keys::I64(bits.into_iter().map(|bits| (bits ^ SIGN) as i64).collect()),
            Keys::F64(_) => Keys::F64(bits.into_iter().map(from_ordered_bits).collect()),
            Keys::U32(_) | Keys::U64(_) => Keys::U64(bits),
        })
    }

    fn results(&self, keys: &Keys) -> Results {
        vec![("keys", keys.len().into())]
    }

    fn check(&self, keys: &Keys) -> Result<Results, String> {
        let name = |at| format!("key {at}");
        match (keys, self.expected.get_or_init(|| sorted(self.keys.clone()))) {
            (Keys::U32(found), Keys::U32(expected)) => expect_equal(found, expected, name),
            (Keys::U64(found), Keys::U64(expected)) => expect_equal(found, expected, name),
            (Keys::I64(found), Keys::I64(expected)) => expect_equal(found, expected, name),
            (Keys::F64(found), Keys::F64(expected)) => expect_equal(found, expected, name),
            _ => Err("its keys are of another type than the input's".to_owned()),
        }?;
        Ok(Results::new())
    }

    /// A key on each line.
    fn write(&self, keys: &Keys, out: &mut dyn Write) -> io::Result<()> {
        keys.write(out)
    }
}
