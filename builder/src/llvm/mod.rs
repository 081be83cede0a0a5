//! IR becomes PTX. rustc could do that, but would leave no moment at which to [repair](crate::ir) the IR.

mod library;

use std::ffi::CStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Cause, Result};
use crate::toolchain::Toolchain;
use crate::{files, ir};
use library::{Llvm, Settings};

/// Turns off two of LLVM's passes. Each takes a narrow signed index that wraps for one that does not, and
/// so reads the wrong element. The first breaks `slice::sort`.
pub const SAFE_OPTIONS: &[&CStr] = &[c"-opt-disable=slsr", c"-disable-separate-const-offset-from-gep"];

const SETTINGS: Settings = Settings {
    // As `dynpar_toolkit::RustSrc` has rustc compile for.
    cpu: c"sm_75",
    features: c"+ptx78",
    options: SAFE_OPTIONS,
    passes: ir::CLEAN_UP,
};

/// The LLVM of a toolchain.
pub struct Backend<'a> {
    llvm: &'static Llvm,
    toolchain: &'a Toolchain,
}

impl<'a> Backend<'a> {
    /// None if rustc has LLVM linked in, as it has on Windows.
    pub fn of(toolchain: &'a Toolchain) -> Option<Self> {
        let shipped = fs::read_dir(toolchain.root.join("lib")).into_iter().flatten().flatten();
        let shipped = shipped.filter(|file| file.file_name().to_string_lossy().starts_with("libLLVM"));
        // A distribution's rustc runs on the system's.
        let system = toolchain.llvm.rsplit_once('.').map(|(series, _)| format!("libLLVM.so.{series}").into());
        let candidates = shipped.map(|file| file.path()).chain::<Option<PathBuf>>(system);
        Some(Self { llvm: Llvm::load(candidates, SETTINGS)?, toolchain })
    }

    /// The PTX of the package `name`. It is kept in `folder` for as long as the IR stays the same.
    pub fn compile(&self, name: &str, ir: &str, folder: &Path) -> Result<String> {
        let ir = ir::repaired(ir);
        let (ir, settings) = match ir::teams::inlined(&ir) {
            Some(ir) => (ir, Settings { passes: ir::teams::CLEAN_UP, ..SETTINGS }),
            None => (ir, SETTINGS),
        };
        let fingerprint = files::fingerprint((&ir, self.toolchain, settings));
        let (stamp, output) = (folder.join("fingerprint"), folder.join("repaired.ptx"));
        if fs::read_to_string(&stamp).ok().as_ref() != Some(&fingerprint) {
            files::remove(&stamp)?;
            let ptx = self.llvm.compile(ir.clone(), settings).map_err(|error| Cause::Compile {
                name: name.to_owned(),
                log: format!("LLVM cannot make PTX of {}: {error}", self.culprit(&ir)),
            })?;
            files::write(&output, ptx)?;
            files::write(&stamp, fingerprint)?;
        }
        files::read_text(&output)
    }

    /// LLVM seldom says where it failed. This finds the first function with which it does.
    fn culprit(&self, ir: &str) -> String {
        let module = ir::Module::parse(ir);
        let counts: Vec<_> = (0..module.functions.len()).collect();
        match counts.partition_point(|&count| self.llvm.compile(module.with_first(count), SETTINGS).is_ok()) {
            0 => "it".to_owned(),
            count => module.describe(module.functions[count - 1].symbol),
        }
    }
}
