//! Which part of an image a GPU gets, and what to say when none will do.

use dynpar_toolkit::Archive;

use crate::backend::Source;
use crate::{Error, Image, Result, Route};

#[derive(Clone, Copy)]
pub(super) struct Target {
    /// The compute capability, as 10 × major + minor.
    pub gpu: u32,
    /// The newest CUDA that the driver supports.
    pub driver: (u32, u32),
}

/// The cubin to load and its architecture, or none if PTX is to be linked.
pub(super) fn cubin(source: Source, Target { gpu, .. }: Target) -> Result<Option<(u32, &'static [u8])>> {
    let Some(image) = source.image.filter(|_| source.route != Route::Link) else { return Ok(None) };
    let best = (image.built.cubins.iter())
        .filter(
            |&&(arch, specific, _)| if specific { arch == gpu } else { arch / 10 == gpu / 10 && arch <= gpu },
        )
        .max_by_key(|&&(arch, specific, _)| (arch, specific))
        .map(|&(arch, _, bytes)| (arch, bytes));
    if source.route == Route::Cubin {
        return best.map(Some).ok_or_else(|| no_code(image, gpu, "cubin"));
    }
    // A cubin for an older GPU lacks the kernels that only the PTX can bring.
    let linkable = best_ptx(image, gpu).map_or(0, |(arch, _)| arch);
    let lacks_kernels =
        |arch| image.built.kernels.iter().any(|k| arch < k.min_arch && k.min_arch <= linkable);
    Ok(best.filter(|&(arch, _)| !lacks_kernels(arch)))
}

/// The PTX inputs to link, and the architecture that the Rust kernels among them were built for.
pub(super) fn ptx<'a>(source: Source<'a>, Target { gpu, .. }: Target) -> Result<(u32, Vec<&'a str>)> {
    let Some(image) = source.image else { return Ok((gpu, source.foreign_ptx.to_vec())) };
    let what = if source.route == Route::Link { "PTX" } else { "cubin or PTX" };
    let (architecture, text) = best_ptx(image, gpu).ok_or_else(|| no_code(image, gpu, what))?;
    Ok((architecture, [&[text], image.built.extra_ptx, source.foreign_ptx].concat()))
}

fn best_ptx(image: &Image, gpu: u32) -> Option<(u32, &'static str)> {
    image.built.ptx.iter().copied().filter(|&(arch, _)| arch <= gpu).max_by_key(|&(arch, _)| arch)
}

fn no_code(image: &Image, gpu: u32, what: &'static str) -> Error {
    if image.is_cpu_only() {
        return Error::CpuOnlyImage;
    }
    let cubins = image.architectures().into_iter().map(|arch| format!("sm_{arch}"));
    let ptx = image.ptx_architectures().into_iter().map(|arch| format!("PTX from sm_{arch} on"));
    Error::NoCodeForGpu {
        image: image.name(),
        what,
        gpu,
        built: cubins.chain(ptx).collect::<Vec<_>>().join(", "),
    }
}

/// Refuses an archive that the driver's linker is sure to fail on, or to make an empty module from.
pub(super) fn check_archive(bytes: &[u8], target: Target) -> Result<()> {
    let archive = Archive::parse(bytes).map_err(|error| Error::BadArchive { detail: error.to_string() })?;
    let supported = archive.supports(target.gpu);
    judge_archive(archive.cuda_version(), supported, archive.architectures(), target)
}

fn judge_archive(version: Option<(u32, u32)>, supported: bool, holds: &[u32], target: Target) -> Result<()> {
    match version {
        Some(archive) if archive.0 > target.driver.0 => {
            Err(Error::ArchiveTooNew { archive, driver: target.driver })
        }
        _ if !supported => Err(Error::ArchiveLacksGpu { gpu: target.gpu, holds: holds.to_vec() }),
        _ => Ok(()),
    }
}

/// A toolkit of a newer minor release often works, so it is only named once loading has failed.
pub(super) fn blame_version(error: Error, archive: &[u8], Target { driver, .. }: Target) -> Error {
    let newer =
        Archive::parse(archive).ok().and_then(|archive| archive.cuda_version()).filter(|&v| v > driver);
    match (error, newer) {
        (Error::Link { log }, Some(archive)) => {
            Error::Link { log: format!("{log}\nnote: {}", Error::ArchiveTooNew { archive, driver }) }
        }
        (Error::Driver { .. }, Some(archive)) => Error::ArchiveTooNew { archive, driver },
        (error, _) => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::__private::{Built, BuiltKernel};

    static IMAGE: Image = Image::from_built(Built {
        name: "demo",
        compiler: "rustc",
        ptx: &[(75, "old"), (89, "new")],
        extra_ptx: &["extra"],
        cubins: &[(80, false, b"80"), (90, false, b"90"), (90, true, b"90a"), (100, true, b"100a")],
        archive: &[],
        kernels: &[BuiltKernel {
            name: "fp8",
            symbol: "fp8",
            min_arch: 89,
            layouts: &[],
            queues: false,
            forks: false,
            meets: false,
        }],
    });

    fn source(image: &Image, route: Route) -> Source<'_> {
        Source { image: Some(image), route, foreign_ptx: &[], archive: &[] }
    }

    fn target(gpu: u32) -> Target {
        Target { gpu, driver: (12, 4) }
    }

    #[test]
    fn the_best_cubin_that_has_every_kernel_is_chosen() {
        let chosen = |route, gpu| cubin(source(&IMAGE, route), target(gpu)).unwrap().map(|(_, bytes)| bytes);
        assert_eq!(chosen(Route::Auto, 86), Some(&b"80"[..]));
        assert_eq!(chosen(Route::Auto, 90), Some(&b"90a"[..]));
        assert_eq!(chosen(Route::Cubin, 89), Some(&b"80"[..]));
        for (route, gpu) in [(Route::Auto, 89), (Route::Auto, 103), (Route::Auto, 75), (Route::Link, 90)] {
            assert_eq!(chosen(route, gpu), None, "{route:?} on sm_{gpu}");
        }
    }

    #[test]
    fn the_newest_ptx_that_fits_is_linked_with_the_rest() {
        let source = Source { foreign_ptx: &["foreign"], ..source(&IMAGE, Route::Link) };
        assert_eq!(ptx(source, target(86)).unwrap(), (75, vec!["old", "extra", "foreign"]));
        assert_eq!(ptx(source, target(120)).unwrap().0, 89);
    }

    #[test]
    fn missing_code_is_explained() {
        let message = cubin(source(&IMAGE, Route::Cubin), target(120)).unwrap_err().to_string();
        assert!(
            message.contains("`demo` has no cubin for this GPU, sm_120") && message.contains("sm_80, sm_90")
        );
        let message = ptx(source(&IMAGE, Route::Auto), target(70)).unwrap_err().to_string();
        assert!(message.contains("sm_70") && message.contains("PTX from sm_75 on"), "{message}");
        assert!(matches!(ptx(source(&Image::cpu_only(), Route::Auto), target(90)), Err(Error::CpuOnlyImage)));
    }

    #[test]
    fn an_unfit_archive_is_explained() {
        let judge = |version, supported| judge_archive(Some(version), supported, &[75, 80], target(90));
        let message = judge((13, 0), true).unwrap_err().to_string();
        assert!(
            message.contains("CUDA 13.0")
                && message.contains("newer than the driver")
                && message.contains("12.4")
        );
        let message = judge((12, 0), false).unwrap_err().to_string();
        assert!(message.contains("lacks this GPU's architecture, sm_90") && message.contains("[75, 80]"));
        assert!(judge((12, 9), true).is_ok());
        assert!(matches!(check_archive(b"text", target(90)), Err(Error::BadArchive { .. })));
    }
}
