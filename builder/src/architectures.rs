//! Which architectures are wanted, and which of those can be built.

use std::collections::BTreeSet;
use std::env;
use std::process::Command;

use dynpar_toolkit::{Arch, Linker, Toolkit};

use crate::error::{Cause, Result};
use crate::{files, script};

const VARIABLE: &str = "DYNPAR_ARCH";
const DEFAULT: [u32; 5] = [75, 80, 90, 100, 120];

pub struct Wanted {
    pub list: BTreeSet<Arch>,
    pub is_default: bool,
}

impl Wanted {
    /// The environment's list, or else the build script's, or else the default.
    pub fn choose(from_script: Option<&[String]>) -> Result<Self> {
        script::watch_variable(VARIABLE);
        let from_env = env::var_os(VARIABLE).unwrap_or_default();
        let list = match (from_env.to_string_lossy().trim(), from_script) {
            ("", None) => return Ok(Self { list: DEFAULT.map(Arch::new).into(), is_default: true }),
            ("", Some(names)) => parse_list(&names.join(","), "`CudaBuilder::architectures`")?,
            (names, _) => parse_list(names, VARIABLE)?,
        };
        Ok(Self { list, is_default: false })
    }
}

fn parse_list(names: &str, origin: &'static str) -> Result<BTreeSet<Arch>> {
    let mut list = BTreeSet::new();
    for name in names.split([',', ';', ' ']).filter(|name| !name.is_empty()) {
        if name.eq_ignore_ascii_case("native") {
            list.extend(native()?);
        } else {
            list.insert(name.parse().map_err(|source| Cause::BadArch { origin, source })?);
        }
    }
    Ok(list)
}

fn native() -> Result<Vec<Arch>> {
    let query =
        Command::new("nvidia-smi").args(["--query-gpu=compute_cap", "--format=csv,noheader"]).output();
    let output = query.map_err(|error| Cause::NoNativeGpu(error.to_string()))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let found: Vec<Arch> = text.lines().filter_map(|line| line.parse().ok()).collect();
    if found.is_empty() { Err(Cause::NoNativeGpu(text.trim().to_owned())) } else { Ok(found) }
}

/// The wanted architectures, split into those to build and those to drop, with the reason.
#[derive(Debug, Default)]
pub struct Selection {
    pub kept: Vec<Arch>,
    pub dropped: Vec<(Arch, String)>,
}

impl Selection {
    /// `oldest` is the highest `.target` of the inputs.
    pub fn new(wanted: &Wanted, oldest: Arch, toolkit: &Toolkit) -> Result<Self> {
        let assembled = toolkit.linker().map(assembler_targets).transpose()?;
        let mut selection = Self::default();
        for &arch in &wanted.list {
            let reason = if arch.number() < oldest.number() {
                format!("the PTX is for {oldest} and later")
            } else if !toolkit.archive().supports(arch.number()) {
                let held =
                    toolkit.archive().architectures().iter().map(|&number| Arch::new(number).to_string());
                let path = toolkit.archive_path().display();
                format!("{path} lacks it, and has {}", held.collect::<Vec<_>>().join(", "))
            } else if assembled.as_ref().is_some_and(|known| !known.contains(&arch)) {
                "this toolkit's ptxas does not know it".to_owned()
            } else {
                selection.kept.push(arch);
                continue;
            };
            selection.dropped.push((arch, reason));
        }
        Ok(selection)
    }
}

/// ptxas lists its architectures only in its help text, each in quotes.
fn assembler_targets(linker: &Linker) -> Result<BTreeSet<Arch>> {
    let help = files::run(Command::new(&linker.ptxas).arg("--help"))?.stdout;
    let help = String::from_utf8_lossy(&help);
    Ok(help.split('\'').filter(|word| word.starts_with("sm_")).filter_map(|word| word.parse().ok()).collect())
}
