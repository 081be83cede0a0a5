//! Times the demos beside their CUDA C++ peers on one card, and writes the tables and the plots.

mod figures;
mod on_cores;
mod output;
mod peers;
mod plan;
mod plot;
mod results;
mod step_costs;
mod strategies;
mod table;
mod targets;
mod workloads;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use dynpar::Backend;
use dynpar_demos::KERNELS;
use dynpar_demos::harness::BackendChoice;

use crate::peers::Peers;
use crate::results::{Card, Case, Outcome, Results, Workload};
use crate::workloads::Runner;

/// Times the demos beside their CUDA C++ peers on one card. Writes results.json, table.md, targets.md and two plots.
#[derive(Parser)]
#[command(name = "compare")]
struct Options {
    /// The folder to write to
    #[arg(long, default_value = "target/comparison", value_name = "FOLDER")]
    out: PathBuf,
    /// On the CPU back end the inputs are small, and no peer runs
    #[arg(long, value_enum, default_value = "auto")]
    backend: BackendChoice,
    /// Run these workloads only
    #[arg(long, value_delimiter = ',', value_name = "WORKLOADS")]
    only: Vec<Workload>,
    /// Run these inputs only, named as in the table. A picture goes by its size, such as 512²
    #[arg(long, value_delimiter = ',', value_name = "INPUTS")]
    inputs: Vec<String>,
    /// Build and run no C++
    #[arg(long)]
    skip_peers: bool,
    /// Leave out the slow variants with a child grid for each item: `naive`, and `textbook` in C++
    #[arg(long)]
    skip_textbook: bool,
    /// The peers' sources
    #[arg(long, default_value = "benches/peers", value_name = "FOLDER")]
    peers: PathBuf,
    /// The compiler of the peers
    #[arg(long, default_value = "nvcc", value_name = "PROGRAM")]
    nvcc: PathBuf,
    /// Stop a peer that has run this long
    #[arg(long, default_value_t = 30, value_name = "SECONDS")]
    timeout: u32,
    /// Run nothing: make the tables and the plots from this results.json
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let done = match &options.from {
        Some(path) => output::read(path).and_then(|results| output::write(&options.out, &results)),
        None => compare(&options),
    };
    if let Err(error) = done {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn compare(options: &Options) -> Result<()> {
    let started = Instant::now();
    let device = options.backend.open()?;
    let info = device.info()?;
    let mut results = Results { card: Card::new(&info), ceilings: Vec::new(), cases: Vec::new() };
    println!("{}", results.card);

    let mut plan = plan::entries(info.backend == Backend::Cpu);
    plan.retain(|entry| options.only.is_empty() || options.only.contains(&entry.workload));
    plan::keep_inputs(&mut plan, &options.inputs)?;
    if options.skip_textbook {
        plan.iter_mut().for_each(plan::Entry::skip_textbook);
    }
    let peers = info.compute_capability.filter(|_| !options.skip_peers).map(|capability| {
        let timeout = Duration::from_secs(options.timeout.into());
        Peers::compile(&options.nvcc, &options.peers, capability, &plan, timeout)
    });
    let peers = peers.transpose()?;
    if let Some(peers) = &peers {
        println!("{:6.1} s  compiled the peers", started.elapsed().as_secs_f64());
        results.ceilings = peers.ceilings();
    }
    output::write(&options.out, &results)?;

    let mut runner = Runner::new(device.load(&KERNELS)?, peers);
    for entry in &plan {
        println!("{:6.1} s  {} {}", started.elapsed().as_secs_f64(), entry.workload.title(), entry.input);
        let mut case = Case::new(entry.workload, &entry.input);
        if let Err(error) = runner.run(entry, &mut case) {
            case.record(results::DYNAMIC, Outcome::Failed(format!("{error:#}")));
        }
        results.cases.push(case);
        // A run that is cut short keeps what it has measured.
        output::write(&options.out, &results)?;
    }

    if !results.card.is_cpu {
        println!("\n{}", table::targets(&results));
    }
    println!("{:6.1} s  wrote {}", started.elapsed().as_secs_f64(), options.out.display());
    let failures = results.failures();
    ensure!(failures == 0, "{failures} measurements failed; the end of table.md says why");
    Ok(())
}
