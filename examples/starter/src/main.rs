use dynpar::{Device, Grid, Report};
use starter_kernels::parent;

/// The sum from 1 to each count.
fn sums(gpu: &Device, counts: &[u32]) -> dynpar::Result<(Vec<u32>, Report)> {
    let module = gpu.load(&dynpar::include_kernels!("starter-kernels"))?;
    let (counts, mut sums) = (gpu.upload(counts)?, gpu.zeros::<u32>(counts.len())?);
    let report = module.launch::<parent>(Grid::covering(counts.len()), (&counts, &mut sums))?.wait()?;
    Ok((sums.to_vec()?, report))
}

fn main() -> dynpar::Result<()> {
    let gpu = Device::auto()?;
    let (sums, report) = sums(&gpu, &[3, 10, 100, 1000])?;
    eprintln!("on {}", gpu.name());
    println!("{sums:?} from {} child grids", report.child_grids());
    Ok(())
}

/// On a GPU if there is one, and on the CPU in a shuffled order.
#[test]
fn each_count_is_summed() -> dynpar::Result<()> {
    for gpu in [Device::auto()?, Device::cpu_seeded(1)] {
        assert_eq!(sums(&gpu, &[1, 4, 1024])?.0, [1, 10, 524_800]);
    }
    Ok(())
}
