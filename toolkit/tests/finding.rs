//! Finding a toolkit in each layout, and reading its archive.

use std::fs;
use std::path::Path;

use dynpar_toolkit::{Archive, ArchiveError, RustSrc, Toolkit};
use tempfile::TempDir;

/// An archive with machine code for `cubins`, and PTX of version `isa` for the last of them.
fn archive(cubins: &[u32], isa: (u16, u16)) -> Vec<u8> {
    let mut entries = Vec::new();
    for (kind, arch) in cubins.iter().map(|arch| (2_u16, arch)).chain(cubins.last().map(|arch| (1, arch))) {
        let mut entry = [0; 72];
        entry[..2].copy_from_slice(&kind.to_le_bytes());
        (entry[4], entry[8]) = (64, 8);
        entry[24..26].copy_from_slice(&isa.1.to_le_bytes());
        entry[26..28].copy_from_slice(&isa.0.to_le_bytes());
        entry[28..32].copy_from_slice(&arch.to_le_bytes());
        entries.extend(entry);
    }
    let size = (entries.len() as u64).to_le_bytes();
    [&b"!<arch>\nruntime.o\x50\xed\x55\xba\x01\x00\x10\x00"[..], &size, &entries].concat()
}

fn write(path: &Path, contents: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn toolkit(archive_path: &str, contents: &[u8], programs: &[String]) -> TempDir {
    let root = tempfile::Builder::new().prefix("NVIDIA GPU Computing Toolkit").tempdir().unwrap();
    write(&root.path().join(archive_path), contents);
    programs.iter().for_each(|program| write(&root.path().join(program), b""));
    root
}

fn programs(pattern: &str) -> [String; 2] {
    ["ptxas", "nvlink"].map(|name| pattern.replace('*', name))
}

#[test]
fn every_layout_is_found_under_a_path_with_spaces() {
    let debian = format!("lib/{}-linux-gnu/libcudadevrt.a", std::env::consts::ARCH);
    for (archive_path, pattern) in [
        ("lib64/libcudadevrt.a", "bin/*"),
        ("lib/x64/cudadevrt.lib", "bin/*.exe"),
        (&debian, "bin/*"),
        ("lib/libcudadevrt.a", "bin/*"),
        ("Library/lib/cudadevrt.lib", "Library/bin/*.exe"),
        ("nvidia/cu13/lib/libcudadevrt.a", "nvidia/cu13/bin/*"),
        ("nvidia/cuda_runtime/lib/libcudadevrt.a", "nvidia/cuda_nvcc/bin/*"),
        (
            "lib/python3.11/site-packages/nvidia/cu13/lib/libcudadevrt.a",
            "lib/python3.11/site-packages/nvidia/cu13/bin/*",
        ),
        ("Lib/site-packages/nvidia/cu13/lib/x64/cudadevrt.lib", "Lib/site-packages/nvidia/cu13/bin/*.exe"),
    ] {
        let root = toolkit(archive_path, &archive(&[90], (9, 0)), &programs(pattern));
        let found = Toolkit::find_in([root.path()]).expect(archive_path);
        assert_eq!(found.archive_path(), root.path().join(archive_path));
        assert_eq!(found.linker().unwrap().nvlink, root.path().join(&programs(pattern)[1]));
    }
}

#[test]
fn a_toolkit_that_can_link_goes_before_one_that_cannot() {
    let partial = toolkit("lib/libcudadevrt.a", &archive(&[90], (9, 0)), &programs("bin/*")[..1]);
    let whole = toolkit("lib/libcudadevrt.a", &archive(&[90], (8, 0)), &programs("bin/*"));
    assert!(Toolkit::find_in([partial.path(), whole.path()]).unwrap().archive_path().starts_with(&whole));
    assert!(Toolkit::find_in([partial.path()]).unwrap().linker().is_none());
}

#[test]
fn a_missing_archive_lists_each_place_and_what_was_wrong_there() {
    let old = toolkit("lib64/libcudadevrt.a", &archive(&[86], (7, 5)), &[]);
    let junk = toolkit("lib/libcudadevrt.a", b"junk", &[]);
    let (empty, absent) = (junk.path().join("lib64"), junk.path().join("absent"));
    fs::create_dir(&empty).unwrap();
    let message =
        Toolkit::find_in([old.path(), junk.path(), &empty, &absent, &absent]).unwrap_err().to_string();
    for line in [
        "CUDA 11.5, which is too old",
        "not a static library",
        "lib64: not there",
        "absent: no such folder",
        "Set DYNPAR_CUDA",
    ] {
        assert_eq!(message.matches(line).count(), 1, "{line} in {message}");
    }
}

#[test]
fn an_archive_tells_its_architectures_and_release() {
    let parsed = Archive::parse(&archive(&[86, 75, 90], (8, 4))).unwrap();
    assert_eq!(parsed.architectures(), [75, 86, 90]);
    assert_eq!([70, 75, 87, 100].map(|arch| parsed.supports(arch)), [false, true, false, true]);
    for (isa, cuda) in [((8, 0), (12, 0)), ((8, 4), (12, 4)), ((8, 7), (12, 8)), ((9, 1), (13, 1))] {
        assert_eq!(Archive::parse(&archive(&[90], isa)).unwrap().cuda_version(), Some(cuda));
    }
}

#[test]
fn a_damaged_archive_is_an_error_and_never_a_panic_or_a_hang() {
    let whole = archive(&[75, 90], (9, 0));
    assert_eq!(Archive::parse(b"!<arch>\n"), Err(ArchiveError::NoGpuCode));
    assert!((0..whole.len()).all(|end| Archive::parse(&whole[..end]).is_err()));
    for filler in [0, 0xff] {
        let mut bytes = whole.clone();
        bytes[33..].fill(filler);
        assert_eq!(Archive::parse(&bytes), Err(ArchiveError::Damaged));
    }
}

#[test]
fn missing_rust_src_names_the_fix() {
    let root = tempfile::tempdir().unwrap();
    let message = RustSrc::find_in([root.path()]).unwrap_err().to_string();
    assert!(
        message.contains(root.path().to_str().unwrap()) && message.contains("rustup component add rust-src")
    );
    write(&root.path().join("library/core/Cargo.toml"), b"");
    assert_eq!(RustSrc::find_in([root.path()]).unwrap().library(), root.path().join("library"));
}
