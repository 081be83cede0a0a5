//! Writes the files that `dynpar::include_kernels!` embeds.

use std::path::{Path, PathBuf};

use dynpar_toolkit::Arch;

use crate::error::Result;
use crate::files;
use crate::link::Linked;
use crate::ptx::{Kernel, LIMITING_ENTRY, Ptx};

pub struct Image<'a> {
    pub name: &'a str,
    pub compiler: &'a str,
    pub main: &'a Ptx<'a>,
    pub foreign: &'a [Ptx<'a>],
    pub cubins: &'a [Linked],
    pub archive: &'a [u8],
    pub kernels: &'a [Kernel],
}

impl Image<'_> {
    /// Writes `NAME.rs` into `folder`, and what it includes into `NAME/`. Returns the latter.
    pub fn write(&self, folder: &Path) -> Result<PathBuf> {
        let Self { name, compiler, .. } = self;
        let include = |kind: &str, file: &str, contents: &[u8]| -> Result<String> {
            files::write(&folder.join(name).join(file), contents)?;
            Ok(format!("::core::include_{kind}!({:?})", format!("{name}/{file}")))
        };

        // Not every driver's linker can limit a function's registers, and it would refuse these bounds.
        let conflicts = self.cubins.iter().flat_map(|linked| &linked.conflicts);
        let mut unbounded: Vec<_> = conflicts.map(|conflict| conflict.entry.clone()).collect();
        // With no assembler at hand, nothing tells whether this entry's limit can be kept.
        unbounded.extend(self.cubins.is_empty().then(|| LIMITING_ENTRY.to_owned()));
        let ptx = list(self.main.thresholds(), |number| {
            let text = self.main.render(Arch::new(number), &unbounded);
            Ok(format!("({number}, {})", include("str", &format!("sm_{number}.ptx"), text.as_bytes())?))
        })?;
        let extra_ptx = list(self.foreign.iter().enumerate(), |(index, ptx)| {
            include("str", &format!("foreign{index}.ptx"), ptx.text.as_bytes())
        })?;
        let cubins = list(self.cubins, |Linked { arch, cubin, .. }| {
            let bytes = include("bytes", &format!("{arch}.cubin"), cubin)?;
            Ok(format!("({}, {}, {bytes})", arch.number(), arch.is_specific()))
        })?;
        let archive = include("bytes", "cudadevrt.a", self.archive)?;
        let kernels =
            list(self.kernels, |Kernel { name, symbol, min_arch, marker, queues, forks, meets, .. }| {
                let layouts = &marker.layouts;
                let fields = format!(
                    "name: {name:?}, symbol: {symbol:?}, min_arch: {min_arch}, layouts: &{layouts:?}, \
                 queues: {queues}, forks: {forks}, meets: {meets}"
                );
                Ok(format!("::dynpar::__private::BuiltKernel {{ {fields} }}"))
            })?;

        let expression = format!(
            "::dynpar::__private::Built {{
    name: {name:?},
    compiler: {compiler:?},
    ptx: {ptx},
    extra_ptx: {extra_ptx},
    cubins: {cubins},
    archive: {archive},
    kernels: {kernels},
}}
"
        );
        files::write(&folder.join(format!("{name}.rs")), expression)?;
        Ok(folder.join(name))
    }
}

fn list<T>(items: impl IntoIterator<Item = T>, element: impl Fn(T) -> Result<String>) -> Result<String> {
    let lines = items.into_iter().map(|item| Ok(format!("        {},\n", element(item)?)));
    Ok(format!("&[\n{}    ]", lines.collect::<Result<String>>()?))
}
