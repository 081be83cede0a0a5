//! The flags that every demo takes.

use std::path::PathBuf;

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum, value_parser};
use dynpar::Device;

/// The flags that every demo takes.
#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None, next_help_heading = "Running")]
pub struct Options {
    /// Where to run
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    pub(super) backend: DeviceChoice,
    /// flat, flat-warp, naive, dynamic or all; several may be joined by commas
    #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = "dynamic")]
    pub(super) strategy: Vec<String>,
    /// Timed runs of each strategy, after one to warm up [default: 5 on a GPU, 1 on the CPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub(super) repeat: Option<u32>,
    /// The seed of a generated input
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(super) seed: u64,
    /// Write the full result of the last strategy
    #[arg(long, value_name = "FILE")]
    pub(super) out: Option<PathBuf>,
    /// Print a line of JSON for each strategy instead of a table
    #[arg(long)]
    pub(super) json: bool,
    /// Do not compare the result with an independent one from the host
    #[arg(long)]
    pub(super) no_check: bool,
}

/// The value of `--backend`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum BackendChoice {
    /// A GPU if there is one, else the CPU
    #[default]
    Auto,
    /// An NVIDIA GPU
    Cuda,
    /// This machine's processors
    Cpu,
}

impl BackendChoice {
    /// Opens the device.
    pub fn open(self) -> dynpar::Result<Device> {
        match self {
            Self::Auto => Device::auto(),
            Self::Cuda => Device::cuda(),
            Self::Cpu => Ok(Device::cpu()),
        }
    }
}

/// The value of a workload's `--backend`. Programs may match on [`BackendChoice`], so that can gain no variant.
#[derive(Clone, Copy, Debug)]
pub(super) enum DeviceChoice {
    Plain(BackendChoice),
    CpuChecked,
}

impl DeviceChoice {
    pub fn open(self) -> dynpar::Result<Device> {
        match self {
            Self::Plain(backend) => backend.open(),
            Self::CpuChecked => Ok(Device::cpu_checked()),
        }
    }
}

impl ValueEnum for DeviceChoice {
    fn value_variants<'a>() -> &'a [Self] {
        use BackendChoice::{Auto, Cpu, Cuda};
        &[Self::Plain(Auto), Self::Plain(Cuda), Self::Plain(Cpu), Self::CpuChecked]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Plain(backend) => backend.to_possible_value(),
            Self::CpuChecked => Some(
                PossibleValue::new("cpu-checked").help("One processor, looking for races and broken rules"),
            ),
        }
    }
}
