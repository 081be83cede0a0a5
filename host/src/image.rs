//! The compiled kernels that a program carries.

use std::fmt;

use crate::{Archive, Error, Result};

/// Embeds what `dynpar-build` made of the kernel package with this name, as an [`Image`].
///
/// It is a constant: `static KERNELS: dynpar::Image = dynpar::include_kernels!("kernels");`
#[macro_export]
macro_rules! include_kernels {
    ($name:literal) => {
        $crate::Image::from_built(include!(concat!(env!("OUT_DIR"), "/dynpar/", $name, ".rs")))
    };
}

/// What the builder writes.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Built {
    pub name: &'static str,
    pub compiler: &'static str,
    pub ptx: &'static [(u32, &'static str)],
    pub extra_ptx: &'static [&'static str],
    pub cubins: &'static [(u32, bool, &'static [u8])],
    pub archive: &'static [u8],
    pub kernels: &'static [BuiltKernel],
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct BuiltKernel {
    pub name: &'static str,
    pub symbol: &'static str,
    pub min_arch: u32,
    /// The fingerprint of each argument's layout on the GPU. Empty unless the host can launch it by type.
    pub layouts: &'static [u32],
    /// Whether it may need the launch queue, and so a drain.
    pub queues: bool,
    pub forks: bool,
    pub meets: bool,
}

/// A kernel crate's PTX and cubins, with CUDA's device runtime. [`include_kernels!`] makes one.
///
/// Architectures are given as 10 × major + minor.
#[derive(Clone, Copy)]
pub struct Image {
    pub(crate) built: Built,
}

/// An entry of an [`Image`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageKernel {
    /// Its name in the source, with its module's.
    pub name: &'static str,
    /// Its name in the PTX.
    pub symbol: &'static str,
    /// The lowest architecture that it runs on; 0 for any.
    pub min_arch: u32,
}

impl Image {
    #[doc(hidden)]
    pub const fn from_built(built: Built) -> Self {
        Self { built }
    }

    /// An image with no GPU code. On the CPU back end it runs any kernel in the program.
    pub const fn cpu_only() -> Self {
        let (name, compiler) = ("cpu-only", "none");
        Self::from_built(Built {
            name,
            compiler,
            ptx: &[],
            extra_ptx: &[],
            cubins: &[],
            archive: &[],
            kernels: &[],
        })
    }

    /// Whether it has no GPU code.
    pub const fn is_cpu_only(&self) -> bool {
        self.built.ptx.is_empty() && self.built.cubins.is_empty()
    }

    /// The kernel package's name.
    pub const fn name(&self) -> &'static str {
        self.built.name
    }

    /// What compiled the kernels, such as `rustc 1.95.0`.
    pub const fn compiler(&self) -> &'static str {
        self.built.compiler
    }

    /// The architectures that it has a cubin for, in order.
    pub fn architectures(&self) -> Vec<u32> {
        sorted(self.built.cubins.iter().map(|cubin| cubin.0))
    }

    /// The architectures that it has PTX for, in order. PTX serves any later GPU too.
    pub fn ptx_architectures(&self) -> Vec<u32> {
        sorted(self.built.ptx.iter().map(|ptx| ptx.0))
    }

    /// Its entries.
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = ImageKernel> + use<> {
        self.built.kernels.iter().map(|&BuiltKernel { name, symbol, min_arch, .. }| ImageKernel {
            name,
            symbol,
            min_arch,
        })
    }

    /// The CUDA version and the architectures of its `libcudadevrt.a`.
    pub fn archive(&self) -> Result<Archive> {
        Archive::parse(self.built.archive).map_err(|error| Error::BadArchive { detail: error.to_string() })
    }

    /// That archive itself, for [`Device::link_ptx`](crate::Device::link_ptx).
    pub const fn archive_bytes(&self) -> &'static [u8] {
        self.built.archive
    }
}

fn sorted(architectures: impl Iterator<Item = u32>) -> Vec<u32> {
    std::collections::BTreeSet::from_iter(architectures).into_iter().collect()
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Image").field("name", &self.name()).field("compiler", &self.compiler()))
            .field("architectures", &self.architectures())
            .finish_non_exhaustive()
    }
}
