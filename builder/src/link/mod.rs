//! PTX and the device runtime become a cubin for each architecture.

mod children;
mod limits;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use dynpar_toolkit::{Arch, Linker, demangle, explain_link_log};

use crate::error::{Cause, Result};
use crate::ptx::{Kernel, Ptx};
use crate::reach::listed;
use crate::{cubin, files};
use limits::{Conflict, Limits};

const CUBIN: &str = "linked.cubin";
/// A line that the builder adds to the log.
const LIMITED_ALL: &str = "all functions are limited\n";
/// The archive is copied under a fixed name, which must end as nvlink expects on this system.
const ARCHIVE: &str = if cfg!(windows) { "cudadevrt.lib" } else { "libcudadevrt.a" };

pub struct Link<'a> {
    pub name: &'a str,
    pub main: &'a Ptx<'a>,
    pub foreign: &'a [Ptx<'a>],
    pub kernels: &'a [Kernel],
    pub linker: &'a Linker,
    pub archive: &'a [u8],
    pub work_dir: &'a Path,
    pub line_info: bool,
}

pub struct Linked {
    pub arch: Arch,
    pub cubin: Vec<u8>,
    /// The calls that took a limit on the function's registers.
    pub conflicts: Vec<Conflict>,
    /// Whether all other functions got that limit too.
    pub limits_all: bool,
    pub warnings: String,
}

impl Link<'_> {
    /// Links on as many threads as cargo runs jobs.
    pub fn for_all(&self, architectures: &[Arch]) -> Result<Vec<Linked>> {
        let jobs = std::env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()).unwrap_or(usize::MAX);
        let next = AtomicUsize::new(0);
        let work = || {
            let share = std::iter::from_fn(|| architectures.get(next.fetch_add(1, Ordering::Relaxed)));
            share.map(|&arch| (arch, self.for_one(arch))).collect::<Vec<_>>()
        };
        let mut results: Vec<_> = thread::scope(|scope| {
            let workers: Vec<_> =
                (0..jobs.max(1).min(architectures.len())).map(|_| scope.spawn(work)).collect();
            let joined = workers.into_iter().map(|worker| worker.join());
            joined
                .flat_map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        results.sort_by_key(|&(arch, _)| arch);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn for_one(&self, arch: Arch) -> Result<Linked> {
        let folder = self.work_dir.join("cubins").join(self.name).join(arch.to_string());
        let _lock = files::lock_folder(&folder)?;
        let main = children::disguise(&self.main.render(arch, &[]));
        let inputs: Vec<&str> =
            [main.as_str()].into_iter().chain(self.foreign.iter().map(|ptx| ptx.text)).collect();

        let tools = [&self.linker.ptxas, &self.linker.nvlink];
        let tools = tools.map(|path| (path, fs::metadata(path).and_then(|file| file.modified()).ok()));
        let fingerprint =
            files::fingerprint((&inputs, self.archive, tools, self.line_info, env!("CARGO_PKG_VERSION")));
        let (stamp, log_file) = (folder.join("fingerprint"), folder.join("log"));
        if fs::read_to_string(&stamp).ok().as_ref() != Some(&fingerprint) {
            files::remove(&stamp)?;
            files::write(&log_file, self.link(arch, &inputs, &folder)?)?;
            files::write(&stamp, fingerprint)?;
        }

        let (cubin, log) = (fs::read(folder.join(CUBIN)).unwrap_or_default(), files::read_text(&log_file)?);
        let missing = cubin::missing_kernels(&cubin, self.kernels);
        if !missing.is_empty() {
            files::remove(&stamp)?;
            let missing = missing.iter().map(|kernel| format!("`{}`", kernel.name)).collect();
            let explanation = explain_link_log(&log);
            return Err(Cause::MissingEntries { name: self.name.to_owned(), arch, missing, explanation });
        }
        let (conflicts, limits_all) = (limits::conflicts(&log).collect(), log.contains(LIMITED_ALL));
        // Asking for more resident blocks than the smaller GPUs hold is no mistake.
        let matters =
            |line: &&str| line.contains(" warning ") && !line.contains(".minnctapersm will be ignored");
        let warnings = log.lines().filter(matters).collect::<Vec<_>>().join("\n");
        Ok(Linked { arch, cubin, conflicts, limits_all, warnings })
    }

    /// Leaves the cubin in `folder`, and returns the log.
    fn link(&self, arch: Arch, inputs: &[&str], folder: &Path) -> Result<String> {
        files::remove(&folder.join(CUBIN))?;
        files::write(&folder.join(ARCHIVE), self.archive)?;
        let (mut earlier, mut limits) = (String::new(), Limits::default());
        loop {
            for (index, text) in inputs.iter().enumerate() {
                files::write(&folder.join(format!("input{index}.ptx")), limits.apply(text))?;
            }
            let log = match self.run_tools(arch, inputs.len(), limits.flag(), folder)? {
                Ok(log) => return Ok(earlier + &log + limits.flag().map_or("", |_| LIMITED_ALL)),
                Err(log) => log,
            };
            limits = limits.after(&log).ok_or_else(|| self.failure(arch, &log, folder))?;
            earlier.push_str(&log);
        }
    }

    fn failure(&self, arch: Arch, log: &str, folder: &Path) -> Cause {
        let undefined =
            log.split("Undefined reference to '").skip(1).filter_map(|rest| rest.split('\'').next());
        let users = BTreeSet::from_iter(undefined).into_iter().filter_map(|symbol| {
            let kernels =
                listed(self.foreign.iter().chain([self.main]).flat_map(|ptx| ptx.kernels_using(symbol)));
            (!kernels.is_empty())
                .then(|| format!("{kernels} cannot be built without `{}`\n", demangle(symbol)))
        });
        let (users, log, folder) = (users.collect::<String>(), explain_link_log(log), folder.display());
        let explanation = format!("{users}{log}\nthe inputs are in {folder}");
        Cause::Link { name: self.name.to_owned(), arch, explanation }
    }

    /// The tools' log, as `Err` if one of them failed.
    fn run_tools(
        &self,
        arch: Arch,
        inputs: usize,
        flag: Option<String>,
        folder: &Path,
    ) -> Result<std::result::Result<String, String>> {
        // Relative names keep this machine's paths out of the cubin, and out of the tools' option parsers.
        let mut steps = Vec::new();
        let mut nvlink = Command::new(&self.linker.nvlink);
        for index in 0..inputs {
            let mut ptxas = Command::new(&self.linker.ptxas);
            ptxas.args(["-c", &format!("input{index}.ptx"), "-o", &format!("input{index}.cubin")]);
            ptxas.args(&flag).args(self.line_info.then_some("--generate-line-info"));
            nvlink.arg(format!("input{index}.cubin"));
            steps.push(ptxas);
        }
        // The builder's own notice says more.
        nvlink.args([ARCHIVE, "--suppress-stack-size-warning", "-o", CUBIN]);
        steps.push(nvlink);

        let mut log = String::new();
        for (index, mut step) in steps.into_iter().enumerate() {
            if index == inputs {
                let mut main = files::read(&folder.join("input0.cubin"))?;
                children::reveal(&mut main);
                files::write(&folder.join("input0.cubin"), main)?;
            }
            let output = files::run(step.arg(format!("-arch={arch}")).current_dir(folder))?;
            log.extend([String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr)]);
            if !output.status.success() {
                if output.status.code().is_none() {
                    log.push_str(&format!("{} ended with {}\n", step.get_program().display(), output.status));
                }
                return Ok(Err(log));
            }
        }
        Ok(Ok(log))
    }
}
