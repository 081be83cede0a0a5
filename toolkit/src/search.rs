//! The places where a CUDA toolkit may be, and the layouts it may have there.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

/// Names the one toolkit to use.
pub const ONLY_ROOT: &str = "DYNPAR_CUDA";
/// Each of these may name a toolkit or a Python environment that holds one. Earlier ones win.
pub const VARIABLES: [&str; 8] = [
    ONLY_ROOT,
    "CUDA_PATH",
    "CUDA_HOME",
    "CUDA_ROOT",
    "CUDA_TOOLKIT_ROOT_DIR",
    "CUDA_LIBRARY_PATH",
    "CONDA_PREFIX",
    "VIRTUAL_ENV",
];

/// The folders to search, best first.
pub fn roots() -> Vec<PathBuf> {
    let set = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
    if let Some(root) = set(ONLY_ROOT) {
        return vec![root.into()];
    }
    let lists = VARIABLES.into_iter().filter_map(set);
    let mut roots: Vec<_> = lists.flat_map(|list| env::split_paths(&list).collect::<Vec<_>>()).collect();
    for folder in env::split_paths(&set("PATH").unwrap_or_default()) {
        if ["ptxas", "python3", "python"].iter().any(|name| program(&folder, name).is_some()) {
            // Python sits in its prefix on Windows, and in `bin` below it elsewhere.
            let in_bin = folder.ends_with("bin") || folder.ends_with("Scripts");
            roots.extend(folder.ancestors().nth(in_bin.into()).map(Path::to_owned));
        }
    }
    if cfg!(windows) {
        let programs = PathBuf::from(set("ProgramFiles").unwrap_or_else(|| r"C:\Program Files".into()));
        roots.extend(newest_first(&programs.join("NVIDIA GPU Computing Toolkit").join("CUDA"), "v"));
    } else {
        roots.push("/usr/local/cuda".into());
        roots.extend(newest_first(Path::new("/usr/local"), "cuda-"));
        roots.extend(["/opt/cuda".into(), "/usr".into()]);
        roots.extend(env::home_dir().map(|home| home.join(".local")));
    }
    roots
}

/// Where one installation keeps its archive and its programs.
pub struct Layout {
    pub archive: PathBuf,
    pub programs: PathBuf,
}

/// Every layout that a toolkit under `root` may have.
pub fn layouts(root: &Path) -> Vec<Layout> {
    const UNIX: &str = "libcudadevrt.a";
    const WINDOWS: &str = "cudadevrt.lib";
    let layout = |base: &Path, library: &str, name: &str, programs: &str| Layout {
        archive: base.join(library).join(name),
        programs: base.join(programs),
    };
    let mut layouts = vec![
        layout(root, "lib64", UNIX, "bin"),
        layout(root, "lib", UNIX, "bin"),
        layout(root, &format!("lib/{}-linux-gnu", env::consts::ARCH), UNIX, "bin"),
        layout(root, "lib/x64", WINDOWS, "bin"),
        layout(root, "Library/lib", WINDOWS, "Library/bin"),
        layout(root, "Library/lib/x64", WINDOWS, "Library/bin"),
    ];
    let target = if cfg!(target_arch = "aarch64") { "sbsa" } else { env::consts::ARCH };
    layouts.push(layout(root, &format!("targets/{target}-linux/lib"), UNIX, "bin"));

    let mut sites = vec![root.to_owned(), root.join("Lib/site-packages")];
    for python in newest_first(&root.join("lib"), "python") {
        sites.extend([python.join("site-packages"), python.join("dist-packages")]);
    }
    for wheels in sites.iter().map(|site| site.join("nvidia")) {
        // From CUDA 13 the wheels share a folder, `cu13`. Before that each had its own.
        for folder in newest_first(&wheels, "cu1") {
            layouts.extend([layout(&folder, "lib", UNIX, "bin"), layout(&folder, "lib/x64", WINDOWS, "bin")]);
        }
        layouts.push(layout(&wheels, "cuda_runtime/lib", UNIX, "cuda_nvcc/bin"));
        layouts.push(layout(&wheels, "cuda_runtime/lib/x64", WINDOWS, "cuda_nvcc/bin"));
    }
    layouts
}

pub fn program(folder: &Path, name: &str) -> Option<PathBuf> {
    [name.to_owned(), format!("{name}.exe")].iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// The children of `parent` that are named `prefix` and then a version.
fn newest_first(parent: &Path, prefix: &str) -> Vec<PathBuf> {
    let versioned = fs::read_dir(parent).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name();
        let parts = name.to_str()?.strip_prefix(prefix)?.split('.');
        Some((parts.map(|part| part.parse().unwrap_or(0)).collect::<Vec<u32>>(), entry.path()))
    });
    let mut children: Vec<_> = versioned.collect();
    children.sort();
    children.into_iter().rev().map(|(_, path)| path).collect()
}
