//! From a kernel crate to PTX.

use std::fs;
use std::process::Command;

use crate::project::{Project, Script, assert_contains};

const ROOT: &str = r#"
#![no_std]
mod entry;

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" { fn vprintf(format: *const u8, arguments: *const u8) -> i32; }
    loop {
        unsafe { vprintf(info.location().unwrap().file().as_ptr(), core::ptr::null()) };
    }
}
"#;

const ENTRY: &str = r#"
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn fill(out: *mut u32, divisor: u32) {
    unsafe {
        core::arch::asm!("// dynpar-kernel name=entry::fill max_threads=128 min_blocks=0 min_arch=0");
        *out = 1234567 / divisor + 7654321 * cfg!(feature = "a") as u32;
        *out.add(1) = 1111111 * cfg!(feature = "b") as u32;
        *out.add(2) = 2222222 * cfg!(feature = "c") as u32;
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn compare(a: *const u8, b: *const u8, len: usize, out: *mut i8) {
    unsafe {
        let (a, b) = (core::slice::from_raw_parts(a, len), core::slice::from_raw_parts(b, len));
        *out = if len > 9 { (a == b) as i8 } else { a.cmp(b) as i8 };
    }
}
"#;

/// A host package with the crate `name` in its folder `kernels`, and `manifest` ending its own manifest.
fn project(name: &str, manifest: &str) -> Project {
    let project = Project::new(name);
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n");
    project.write("Cargo.toml", format!("{}[workspace]\nexclude = ['kernels']\n{manifest}", package("host")));
    project.write("src/lib.rs", "");
    project.write("kernels/Cargo.toml", package(name) + "[workspace]\n[features]\na = []\nb = []\nc = []");
    project.write("kernels/src/lib.rs", ROOT);
    project.write("kernels/src/entry.rs", ENTRY);
    project
}

fn script(project: &Project, source: &str) -> Script {
    project.script(&[source, "architectures 90"])
}

pub fn a_crate_builds_despite_the_hosts_flags() {
    let project = project("flags", "");
    let mut script = project.script(&["new kernels"]);
    for name in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER"] {
        script = script.env(name, "--not-for-the-gpu");
    }
    script.env("CARGO_PROFILE_RELEASE_LTO", "off").succeeds();
    assert_contains(
        &project.read_output("flags.rs"),
        &["compiler: \"rustc 1.", "entry::fill", "(75, false,"],
    );

    let ptx = project.read_output("flags/sm_75.ptx");
    let as_data = |text: &str| text.bytes().map(|byte| byte.to_string()).collect::<Vec<_>>().join(", ");
    assert_contains(&ptx, &[".maxntid 128", &as_data("flags-0.1.0"), &as_data("entry.rs")]);
    assert!(!ptx.contains(&as_data("my project")));
    assert!(!project.folder.join("kernels/Cargo.lock").exists());
}

pub fn an_edit_rebuilds_and_nothing_else_does() {
    let project = project("edit", "");
    let build = || {
        let told = script(&project, "new kernels").succeeds();
        (told, fs::metadata(project.output("edit/sm_90.cubin")).unwrap().modified().unwrap())
    };
    let (told, first) = build();
    let watched: Vec<_> =
        told.lines().filter_map(|line| line.strip_prefix("cargo::rerun-if-changed=")).collect();
    for file in ["kernels/Cargo.toml", "kernels/src/lib.rs", "kernels/src/entry.rs"] {
        assert!(watched.iter().any(|path| project.folder.join(file) == **path), "{file} in {watched:?}");
    }
    assert_eq!(watched.len(), 4, "only the archive should be watched as well: {watched:?}");
    assert_eq!(build().1, first);

    project.write("kernels/src/entry.rs", ENTRY.replace("1234567", "3456789"));
    assert_ne!(build().1, first);
    assert_contains(&project.read_output("edit/sm_75.ptx"), &["3456789"]);
}

pub fn compile_errors_are_rustcs_own() {
    let project = project("mistyped", "");
    project.write("kernels/src/entry.rs", "fn f() -> u32 { 1.5 }");
    let phrases =
        ["`mistyped` does not compile for the GPU", "error[E0308]: mismatched types\n", "entry.rs:1:17"];
    script(&project, "new kernels").fails_with(&phrases);
    project.write("kernels/src/lib.rs", "");
    script(&project, "new kernels").fails_with(&["start the kernel crate with `#![no_std]`"]);
}

pub fn features_follow_the_host() {
    let manifest = "[dependencies]\nk = { package = 'featured', path = 'kernels', features = ['a'] }\n\
                    [features]\nmore = ['k/b']";
    let project = project("featured", manifest);
    let numbers = ["7654321", "1111111", "2222222"];
    script(&project, "dependency featured").succeeds();
    let ptx = project.read_output("featured/sm_75.ptx");
    assert_eq!(numbers.map(|number| ptx.contains(number)), [true, false, false]);

    let script = project.script(&["new kernels", "architectures 90", "features c"]);
    script.env("CARGO_CFG_FEATURE", "more").succeeds();
    assert_contains(&project.read_output("featured/sm_75.ptx"), &numbers);
}

pub fn a_git_dependency_builds() {
    let project = project("from-git", "");
    let repository = project.folder.join("kernels");
    for step in ["init --initial-branch=gpu", "add .", "commit --no-gpg-sign --message=kernels"] {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(step.split(' '));
        git.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").env_remove("GIT_WORK_TREE");
        assert!(git.current_dir(&repository).output().unwrap().status.success());
    }
    project.write("kernels/src/lib.rs", "an edit that is not committed");
    let manifest = fs::read_to_string(project.folder.join("Cargo.toml")).unwrap();
    let dependency = format!("from-git = {{ git = 'file://{}', branch = 'gpu' }}", repository.display());
    project.write("Cargo.toml", format!("{manifest}[dependencies]\n{dependency}"));
    // Each run makes a new commit, which the lock file of an earlier run would not name.
    project.write("Cargo.lock", format!("# {:?}\nversion = 4", std::time::SystemTime::now()));
    script(&project, "dependency from-git").succeeds();
    assert_contains(&project.read_output("from-git.rs"), &["entry::fill"]);
}

pub fn a_patched_registry_dependency_builds() {
    let manifest = "[dependencies]\npatched = '0.1'\n[patch.crates-io]\npatched = { path = 'kernels' }";
    let project = project("patched", manifest);
    script(&project, "dependency patched").succeeds();
    assert_contains(&project.read_output("patched.rs"), &["entry::fill"]);
}

pub fn a_package_that_cargo_is_verifying_finds_its_unpublished_kernels() {
    let project = project("unpublished", "[dependencies]\nunpublished = '0.1'");
    fs::rename(project.folder.join("kernels"), project.folder.with_file_name("unpublished-0.1.0")).unwrap();
    project.write("../tmp-registry/unpublished-0.1.0.crate", "");
    script(&project, "dependency unpublished").succeeds();
    assert_contains(&project.read_output("unpublished.rs"), &["entry::fill"]);
}

pub fn a_missing_crate_is_explained() {
    let project = project("missing", "");
    script(&project, "new absent").fails_with(&["there is no kernel crate at", "`CudaBuilder::dependency`"]);
    script(&project, "dependency absent").fails_with(&["`absent` is not a dependency", "[dependencies]"]);
}
