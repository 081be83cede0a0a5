//! Installs packages into a folder with pip or conda, all or nothing.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, bail};

use crate::process;

const TIME_LIMIT: Duration = Duration::from_secs(20 * 60);

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Wheels(&'a [&'a str]),
    CondaForge(&'a [&'a str]),
}

impl Source<'_> {
    /// The programs that can install from here.
    fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Wheels(_) => &["python3", "python"],
            Self::CondaForge(_) => &["micromamba", "mamba", "conda"],
        }
    }

    fn client(self, program: &str) -> Command {
        let mut command = Command::new(program);
        if let Self::Wheels(_) = self {
            command.args(["-m", "pip"]);
        }
        command
    }

    /// Dependencies are left out: they are whole compilers, and none is needed.
    pub fn command(self, program: &str, folder: &Path) -> Command {
        let (arguments, packages) = match self {
            Self::Wheels(packages) => ("install --quiet --no-deps --only-binary=:all: --target", packages),
            Self::CondaForge(packages) => (
                "create --quiet --yes --no-deps --override-channels --channel conda-forge --prefix",
                packages,
            ),
        };
        let mut command = self.client(program);
        command.args(arguments.split(' ')).arg(folder).args(packages);
        command
    }
}

/// Fills `folder` from the first source whose result `is_usable`.
pub fn install(
    what: &str,
    sources: &[Source],
    folder: &Path,
    is_usable: impl Fn(&Path) -> bool,
) -> Result<()> {
    let staging = folder.with_added_extension("partial");
    for &source in sources {
        let mut programs = source.programs().iter();
        let Some(program) = programs.find(|program| process::is_available(&mut source.client(program)))
        else {
            continue;
        };
        remove(&staging)?;
        let mut command = source.command(program, &staging);
        eprintln!("setup: installing {what} with `{}`", process::line(&command));
        match process::run_within(&mut command, TIME_LIMIT) {
            Ok(()) if is_usable(&staging) => {
                remove(folder)?;
                return fs::rename(&staging, folder)
                    .with_context(|| format!("cannot create {}", folder.display()));
            }
            Ok(()) => eprintln!("setup: those packages do not hold {what}"),
            Err(error) => eprintln!("setup: {error:#}"),
        }
    }
    remove(&staging)?;
    let commands = sources.iter().map(|source| process::line(&source.command(source.programs()[0], folder)));
    bail!(
        "cannot install {what}. Run this by hand:\n    {}",
        commands.collect::<Vec<_>>().join("\nor:\n    ")
    )
}

pub fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", folder.display()))
        }
        _ => Ok(()),
    }
}
