use dynpar::{Device, Grid};
use starter_kernels::parent;

fn main() -> dynpar::Result<()> {
    let gpu = Device::auto()?;
    let module = gpu.load(&dynpar::include_kernels!("starter-kernels"))?;
    let counts = gpu.upload(&[3, 10, 100, 1000])?;
    let mut sums = gpu.zeros::<u32>(4)?;
    let report = module.launch::<parent>(Grid::new(1, 4), (&counts, &mut sums))?.wait()?;
    eprintln!("on {}", gpu.name());
    println!("{:?} from {} child grids", sums.to_vec()?, report.child_grids());
    Ok(())
}
