//! What is inside `libcudadevrt.a`, the device runtime.
//!
//! The archive wraps one fat binary, in an ELF object on Linux and a COFF object on Windows.
//! Looking for the fat binary's header directly serves both.

/// The magic number, version 1 and the header's own size.
const FATBIN_HEADER: [u8; 8] = [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
const KIND_PTX: u16 = 1;
const KIND_CUBIN: u16 = 2;

/// The architectures and CUDA version of a device runtime archive.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Archive {
    architectures: Vec<u32>,
    ptx: Option<PtxEntry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct PtxEntry {
    architecture: u32,
    isa: (u32, u32),
}

/// Bytes that are not a device runtime archive.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArchiveError {
    /// The bytes do not start as a static library does.
    #[error("it is not a static library")]
    NotAnArchive,
    /// The library has no GPU code.
    #[error("it holds no GPU code")]
    NoGpuCode,
    /// The library's GPU code ends too soon.
    #[error("it is cut short or damaged")]
    Damaged,
}

impl Archive {
    /// Reads the contents of `libcudadevrt.a` or `cudadevrt.lib`.
    pub fn parse(bytes: &[u8]) -> Result<Self, ArchiveError> {
        if !bytes.starts_with(b"!<arch>\n") {
            return Err(ArchiveError::NotAnArchive);
        }
        let mut archive = Self::default();
        let mut rest = bytes;
        while let Some(start) = rest.windows(FATBIN_HEADER.len()).position(|window| window == FATBIN_HEADER) {
            rest = archive.read_fatbin(&rest[start..]).ok_or(ArchiveError::Damaged)?;
        }
        if archive == Self::default() {
            return Err(ArchiveError::NoGpuCode);
        }
        archive.architectures.sort_unstable();
        archive.architectures.dedup();
        Ok(archive)
    }

    /// Notes each entry of the fat binary that starts `bytes`, and returns what follows it.
    fn read_fatbin<'a>(&mut self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let size = usize::try_from(u64::from_le_bytes(field(bytes, 8)?)).ok()?;
        let (mut entries, rest) = bytes.get(16..)?.split_at_checked(size)?;
        while !entries.is_empty() {
            let architecture = u32::from_le_bytes(field(entries, 28)?);
            match u16::from_le_bytes(field(entries, 0)?) {
                KIND_CUBIN => self.architectures.push(architecture),
                KIND_PTX => {
                    let minor = u16::from_le_bytes(field(entries, 24)?);
                    let major = u16::from_le_bytes(field(entries, 26)?);
                    self.ptx = Some(PtxEntry { architecture, isa: (major.into(), minor.into()) });
                }
                _ => {}
            }
            let header = u64::from(u32::from_le_bytes(field(entries, 4)?));
            let length = header.checked_add(u64::from_le_bytes(field(entries, 8)?))?;
            entries = entries.get(usize::try_from(length).ok().filter(|&length| length > 0)?..)?;
        }
        Some(rest)
    }

    /// The architectures it has machine code for, in rising order: 90 stands for `sm_90`.
    pub fn architectures(&self) -> &[u32] {
        &self.architectures
    }

    /// Whether it links for an architecture, from its machine code or from its PTX.
    pub fn supports(&self, architecture: u32) -> bool {
        self.architectures.contains(&architecture)
            || self.ptx.is_some_and(|ptx| ptx.architecture <= architecture)
    }

    /// The CUDA release it came with, as (major, minor), told from the version of its PTX.
    ///
    /// CUDA 12.6 has the PTX version of 12.5 and reads as that.
    pub fn cuda_version(&self) -> Option<(u32, u32)> {
        match self.ptx?.isa {
            (8, minor @ 6..) => Some((12, minor + 1)),
            (major @ 7.., minor) => Some((major + 4, minor)),
            _ => None,
        }
    }
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
