//! The builder's options, and its steps in order.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use dynpar_toolkit::Toolkit;

use crate::architectures::{Selection, Wanted};
use crate::error::{Cause, Error, Result};
use crate::files;
use crate::image::Image;
use crate::kernel_crate::KernelCrate;
use crate::link::Link;
use crate::ptx::{Ptx, passes};
use crate::report::Report;
#[cfg(feature = "rust-cuda")]
use crate::rust_cuda as compiler;
#[cfg(not(feature = "rust-cuda"))]
use crate::rustc as compiler;
use crate::script::{self, Script};

/// Builds one module of kernels for a program to embed.
///
/// Relative paths start at the package whose build script this runs in.
///
/// ```no_run
/// dynpar_build::CudaBuilder::dependency("my-kernels")
///     .architectures(["8.0", "9.0"])
///     .features(["double"])
///     .link_ptx("child.ptx")
///     .build()?;
/// # Ok::<(), dynpar_build::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is built until `build` is called"]
pub struct CudaBuilder {
    source: Source,
    foreign: Vec<PathBuf>,
    architectures: Option<Vec<String>>,
    features: Vec<String>,
    toolchain: Option<OsString>,
    line_info: bool,
}

#[derive(Clone, Debug)]
enum Source {
    Folder(PathBuf),
    Dependency(String),
    Ptx { name: String, path: PathBuf },
}

/// The main input as PTX.
struct Compiled {
    name: String,
    compiler: String,
    text: String,
}

impl CudaBuilder {
    /// Builds the kernel crate in the folder `path`. The image takes the name of its package.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self::of(Source::Folder(path.as_ref().to_owned()))
    }

    /// Builds the package that this one depends on under `package_name`, from a path, git or a registry.
    ///
    /// Unlike [`new`](Self::new), it keeps working after `cargo package`.
    pub fn dependency(package_name: impl Into<String>) -> Self {
        Self::of(Source::Dependency(package_name.into()))
    }

    /// Builds the image `name` from PTX that another compiler made.
    pub fn from_ptx(name: impl Into<String>, path: impl AsRef<Path>) -> Self {
        Self::of(Source::Ptx { name: name.into(), path: path.as_ref().to_owned() })
    }

    fn of(source: Source) -> Self {
        let (foreign, features) = (Vec::new(), Vec::new());
        Self { source, foreign, architectures: None, features, toolchain: None, line_info: false }
    }

    /// Links more PTX, such as the output of `nvcc -ptx -rdc=true`, into the same module.
    pub fn link_ptx(mut self, path: impl AsRef<Path>) -> Self {
        self.foreign.push(path.as_ref().to_owned());
        self
    }

    /// Sets the architectures that get a cubin, as numbers (`90`) or text (`"sm_90"`, `"9.0a"`, `"native"`).
    ///
    /// The default is 75, 80, 90, 100 and 120. The variable `DYNPAR_ARCH` overrides both.
    pub fn architectures(mut self, architectures: impl IntoIterator<Item = impl ToString>) -> Self {
        self.architectures = Some(architectures.into_iter().map(|arch| arch.to_string()).collect());
        self
    }

    /// Turns on features of the kernel crate, beside those that this package's manifest turns on.
    pub fn features(mut self, features: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.features.extend(features.into_iter().map(Into::into));
        self
    }

    /// Compiles the kernels with this Rust, while the program stays on its own: a name that rustup
    /// knows, such as `"1.95.0"`, or the folder that holds `bin/rustc`.
    ///
    /// The variable `DYNPAR_TOOLCHAIN` overrides it.
    pub fn toolchain(mut self, toolchain: impl Into<OsString>) -> Self {
        self.toolchain = Some(toolchain.into());
        self
    }

    /// Records each instruction's line of Rust in the cubins, for Nsight Compute, cuda-gdb and compute-sanitizer.
    /// The kernels stay optimised, and the program then holds paths of the machine that built it.
    ///
    /// The variable `DYNPAR_LINE_INFO`, as `1` or `0`, overrides it.
    pub fn line_info(mut self, wanted: bool) -> Self {
        self.line_info = wanted;
        self
    }

    /// Compiles, links and checks the kernels, and tells cargo when to do so again.
    ///
    /// # Errors
    /// If a tool is missing, the kernels do not compile or link, or no wanted architecture can be built.
    pub fn build(self) -> std::result::Result<Report, Error> {
        Ok(self.run(&Script::from_env()?)?)
    }

    fn run(&self, script: &Script) -> Result<Report> {
        let wanted = Wanted::choose(self.architectures.as_deref())?;
        let line_info = script::switch("DYNPAR_LINE_INFO")?.unwrap_or(self.line_info);
        Toolkit::VARIABLES.iter().copied().for_each(script::watch_variable);
        let toolkit = Toolkit::find()?;
        script::watch_file(toolkit.archive_path());
        let archive = &files::read(toolkit.archive_path())?;

        let Compiled { name, compiler, text } = &self.compile(script, line_info)?;
        let text = &passes::on_main_input(text);
        let main = &parse(text, format!("the input of `{name}`"))?;
        let texts = self.foreign.iter().map(|path| Ok(passes::on_linked_input(&read_ptx(path, script)?)));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let foreign = texts.iter().zip(&self.foreign).map(|(text, path)| parse(text, path.display()));
        let foreign = &foreign.collect::<Result<Vec<_>>>()?;
        let kernels: &Vec<_> =
            &[main].into_iter().chain(foreign).flat_map(|ptx| ptx.kernels.clone()).collect();

        let oldest = foreign.iter().map(|ptx| ptx.target).fold(main.target, Ord::max);
        let selection = Selection::new(&wanted, oldest, &toolkit)?;
        let mut report = Report::new(name, selection, kernels, toolkit.linker().is_some())?;
        let work_dir = &script.work_dir();
        let link = toolkit.linker().map(|linker| Link {
            name,
            main,
            foreign,
            kernels,
            linker,
            archive,
            work_dir,
            line_info,
        });
        let cubins = &link.map_or(Ok(Vec::new()), |link| link.for_all(report.architectures()))?;
        report.notices = crate::notices::of(cubins, kernels);

        let image = Image { name, compiler, main, foreign, cubins, archive, kernels };
        report.folder = image.write(&script.out_dir.join("dynpar"))?;
        files::write(&report.folder.join("report.txt"), report.to_string())?;
        eprint!("{report}");

        if toolkit.linker().is_none() {
            script::warn(
                "the CUDA toolkit lacks ptxas or nvlink, so the driver will link the kernels at run time",
            );
        }
        // An older toolkit is expected to lack some of the default list.
        for line in report.dropped().filter(|_| !wanted.is_default).chain(report.unbuilt()) {
            script::warn(&format!("no cubin for {line}"));
        }
        report.notices.iter().for_each(|line| script::warn(line));
        for linked in cubins {
            linked.warnings.lines().for_each(|line| script::warn(&format!("{}: {line}", linked.arch)));
        }
        Ok(report)
    }

    fn compile(&self, script: &Script, line_info: bool) -> Result<Compiled> {
        let kernels = match &self.source {
            Source::Folder(path) => KernelCrate::at(path, &self.features, script)?,
            Source::Dependency(name) => KernelCrate::among_dependencies(name, &self.features, script)?,
            Source::Ptx { name, path } => return self.adopt(name, path, script),
        };
        let (text, compiler) =
            compiler::compile(&kernels, self.toolchain.as_deref(), line_info, &script.work_dir())?;
        Ok(Compiled { name: kernels.name, compiler, text })
    }

    fn adopt(&self, name: &str, path: &Path, script: &Script) -> Result<Compiled> {
        if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter)) {
            return Err(Cause::BadName(name.to_owned()));
        }
        if !self.features.is_empty() {
            return Err(Cause::FeaturesOfPtx(name.to_owned()));
        }
        let text = read_ptx(path, script)?;
        let compiler = parse(&text, path.display())?.compiler();
        Ok(Compiled { name: name.to_owned(), compiler, text })
    }
}

fn read_ptx(path: &Path, script: &Script) -> Result<String> {
    let path = script.package_dir.join(path);
    // What this very run wrote is newer than its start, so watching it would rerun the script forever.
    if !path.starts_with(&script.out_dir) {
        script::watch_file(&path);
    }
    files::read_text(&path)
}

fn parse(text: &str, origin: impl ToString) -> Result<Ptx<'_>> {
    Ptx::parse(text).map_err(|reason| Cause::Ptx { origin: origin.to_string(), reason })
}
