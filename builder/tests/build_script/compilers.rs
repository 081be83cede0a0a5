//! What becomes of real Rust on its way through rustc, LLVM and the builder's passes.

use std::process::Command;

use dynpar_toolkit::RustSrc;

use crate::project::{Project, Script, assert_contains};
use crate::toolkits::write_program;

/// A host package whose kernel crate `name` depends on the device crate, and has these items.
fn project(name: &str, items: &str) -> Project {
    let project = Project::new(name);
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n");
    let workspace = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    project.write("Cargo.toml", package("host") + "[workspace]\nexclude = ['kernels']");
    project.write("Cargo.lock", std::fs::read(format!("{workspace}/Cargo.lock")).unwrap());
    project.write("src/lib.rs", "");
    let dependencies = format!("[workspace]\n[dependencies]\ndynpar-device.path = '{workspace}/device'");
    project.write("kernels/Cargo.toml", package(name) + &dependencies);
    project.write("kernels/src/lib.rs", format!("#![no_std]\nuse dynpar_device::prelude::*;\n{items}"));
    project
}

fn script(project: &Project) -> Script {
    project.script(&["new kernels", "architectures 90"])
}

const KERNELS: &str = r#"
use core::sync::atomic::{AtomicU32, compiler_fence};

static READY: AtomicU32 = AtomicU32::new(0);

#[kernel]
fn negated(x: Slice<i32>, out: SliceMut<i32>) { out.set(0, (-x.get(0)).max(-x.get(1)).max(x.get(2))); }
#[kernel]
fn remainder(x: f32, y: f32, out: SliceMut<f32>) { out.set(0, x % y); }
#[kernel]
fn wide(x: u128, y: f32, out: SliceMut<f64>) { out.set((y as i128 >> 90) as u32, x as f64); }
#[kernel]
fn release(out: SliceMut<u32>) {
    compiler_fence(Ordering::SeqCst);
    out.set(0, READY.swap(1, Ordering::Release));
}
#[kernel]
fn formatted(x: f64) { assert!(x > 0.0, "{x} is too small"); }
#[kernel]
fn lookup(at: usize, out: SliceMut<u32>) { out.set(0, [2, 3, 5][at]); }
#[kernel]
fn text(a: *const core::ffi::c_char, b: *const core::ffi::c_char, out: SliceMut<u32>) {
    out.set(0, unsafe { core::ffi::CStr::from_ptr(a) < core::ffi::CStr::from_ptr(b) } as u32);
}
#[kernel]
fn tile(at: u32) { shared_array![u32; 77].set(at, thread::sync_threads_count(at > 0)); }
#[kernel]
fn fill(scope: Scope, x: Slice<u32>, out: SliceMut<u32>) {
    scope.reduce(0..thread::index_1d(), move |at| x.get_or(at, 0), Sum, move |sum| out.set(0, sum));
}
#[kernel]
fn wrapping(table: *const u32, at: i8, out: SliceMut<u32>) {
    out.set(0, unsafe { *table.offset(at as isize) ^ *table.offset(at.wrapping_add(5) as isize) });
}

macro_rules! twins {
    ($($module:ident)*) => {$(mod $module { use super::*; #[kernel] fn twin(_: u8) {} })*};
}
twins!(one two);
"#;

pub fn each_pass_and_repair_fires() {
    let project = project("passes", KERNELS);
    let told = script(&project).succeeds();
    assert!(!told.contains("warning"), "{told}");
    let ptx = project.read_output("passes/sm_75.ptx");
    let items = dynpar_toolkit::ptx::split(&ptx).unwrap();
    let entries = |name: &str| {
        let named =
            items.iter().filter(|item| item.name_after(".entry").is_some_and(|it| it.starts_with(name)));
        named
            .filter(|item| item.has(".visible") && !item.body.is_empty())
            .map(|item| item.body)
            .collect::<Vec<_>>()
    };
    for (kernel, present, absent) in [
        ("negated_", "not.b32", "neg.s32"),
        ("remainder_", "dynpar_builtin_frem_float_float", "cvt.rzi"),
        ("wide_", "dynpar_builtin_uitofp_i128_double", "__floatuntidf"),
        ("wide_", "dynpar_builtin_fptosi_float_i128", "__fixsfti"),
        ("release_", "fence.acq_rel.gpu", ".sys"),
        ("formatted_", "call", "Display"),
        ("tile_", "_array[308]", "static_shared, "),
        ("tile_", "barrier.red.popc", "bar.red"),
        ("wrapping_", "ld.", "+20]"),
        ("dynpar_register_limit_32", "out_of_bounds", "frem"),
        ("lookup_", "dynpar_builtin_bounds_check", "panic_bounds_check"),
    ] {
        let [body] = entries(kernel)[..] else { panic!("no single entry {kernel}") };
        assert!(body.contains(present) && !body.contains(absent), "{present}, not {absent}, in:\n{body}");
    }
    assert_eq!(entries("twin_").len(), 2);
    assert_contains(&ptx, &["result) strlen(", "result) memcmp("]);
    for unused in ["frem_double", "dynpar_free_heap", "KEEPER", "Display"] {
        assert!(!ptx.contains(unused), "{unused}");
    }
    // The view that the closure captures is a parameter, so only the range's ends need shuffling.
    assert!(entries("fill_")[0].contains("; mov.b32"));
}

pub fn line_info_names_the_users_lines() {
    let project = project("lines", KERNELS);
    let script = || project.script(&["new kernels", "architectures 90", "line_info"]);
    script().env("DYNPAR_LINE_INFO", "yes").fails_with(&["DYNPAR_LINE_INFO is `yes`: set it to 1 or 0"]);
    script().succeeds();
    let (ptx, source) = (project.read_output("lines/sm_75.ptx"), project.folder.join("kernels/src/lib.rs"));
    let file = ptx.lines().find(|line| line.ends_with(&format!("{source:?}"))).expect("the file is listed");
    let text = std::fs::read_to_string(&source).unwrap();
    let line = 1 + text.lines().position(|line| line.starts_with("fn negated")).unwrap();

    let items = dynpar_toolkit::ptx::split(&ptx).unwrap();
    let entry = |name| {
        let named =
            items.iter().filter(|item| item.name_after(".entry").is_some_and(|it| it.starts_with(name)));
        named.map(|item| item.body).find(|body| !body.is_empty()).unwrap()
    };
    // The store is in the device crate's `set`.
    let (before, _) = entry("negated").rsplit_once("st.relaxed.gpu.global").unwrap();
    let (_, place) = before.rsplit_once(".loc\t").unwrap();
    assert!(place.starts_with(&format!("{} {line} ", file.split_whitespace().nth(1).unwrap())), "{place}");
    assert!(entry("fill").contains("; mov.b32"), "the passes must still fire");
    let cubin = std::fs::read(project.output("lines/sm_90.cubin")).unwrap();
    assert_contains(&String::from_utf8_lossy(&cubin), &[".debug_line", "my project/kernels/src"]);
}

pub fn what_cannot_be_built_names_its_kernel() {
    let project = project(
        "unnameable",
        r#"unsafe extern "C" { #[link_name = "not for PTX"] safe fn odd(); }
        #[inline(never)] fn helper(x: u32) { if x > 1 { odd() } }
        #[kernel] fn fine() {}
        #[kernel] fn doomed(x: u32) { helper(x) }"#,
    );
    script(&project).fails_with(&[
        "LLVM cannot make PTX of ",
        "the kernel `doomed`",
        "unsupported characters",
    ]);
}

pub fn a_missing_toolchain_is_explained() {
    let project = project("no-toolchain", "");
    let script = || project.script(&["new kernels", "toolchain from-script"]);
    script().fails_with(&["cannot run the toolchain `from-script`", "`rustup toolchain list`"]);
    script().env("DYNPAR_TOOLCHAIN", "from-variable").fails_with(&["the toolchain `from-variable`"]);
}

/// A toolchain of nothing but scripts, which call the real one and edit what it says of its version.
fn disguised(project: &Project, edit: &str) -> Script {
    let sysroot = Command::new("rustc").arg("--print=sysroot").output().unwrap().stdout;
    write_program(project, "rust/bin/cargo", r#"RUSTC="$REAL/bin/rustc" exec "$REAL/bin/cargo" "$@""#);
    let rustc =
        r#"[ "$1" = -vV ] && { "$REAL/bin/rustc" -vV | sed "$EDIT"; exit; }; echo "$DYNPAR_TOOLCHAIN""#;
    write_program(project, "rust/bin/rustc", rustc);
    (script(project).env("REAL", String::from_utf8(sysroot).unwrap().trim()).env("EDIT", edit))
        .env(RustSrc::VARIABLE, RustSrc::find().unwrap().library())
        .env("DYNPAR_TOOLCHAIN", project.folder.join("rust"))
}

pub fn an_untested_compiler_is_blamed_first() {
    disguised(&project("untested", "fn f() -> u32 { 1.5 }"), "s/^release.*/release: 1.200.0/").fails_with(&[
        "Error: dynpar's kernels are untested with rustc 1.200.0",
        "rustup toolchain install 1.95.0",
        "mismatched types",
    ]);
}

pub fn without_llvms_library_only_what_needs_a_repair_is_refused() {
    let no_library = "s/^LLVM version.*/LLVM version: 0.0.0/";
    let kernel = |body| format!("#[kernel] fn own(x: f32, out: SliceMut<f32>) {{ out.set(0, {body}); }}");
    let plain = project("static-llvm", &kernel("x / 7.0"));
    disguised(&plain, no_library).succeeds();
    assert_contains(&plain.read_output("static-llvm/sm_75.ptx"), &[".visible .entry own_"]);
    disguised(&project("static-llvm", &kernel("x % 7.0")), no_library)
        .fails_with(&["there is `%` on floats in the kernel `own`", "call `libm::fmod`"]);
}
