//! Satisfies the `-lcuda` that cust asks for on a machine with no driver and no stub of one.
//!
//! An empty library will do, since this crate defines every symbol that cust declares. Other code in the
//! program may need the real one, so the empty one must be found last. Cargo's folders all come before the
//! system's, but one that a linker script names comes after them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const SCRIPT: &str = "dynpar_search";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    // On Windows cust does not build without the toolkit, which has `cuda.lib`.
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        return Ok(());
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let (scripts, last_resort) = (out.join("scripts"), out.join("last-resort"));
    fs::create_dir_all(&scripts)?;
    fs::create_dir_all(&last_resort)?;
    fs::write(last_resort.join("libcuda.a"), "!<arch>\n")?;
    fs::write(
        scripts.join(format!("lib{SCRIPT}.so")),
        format!("SEARCH_DIR(\"{}\")\n", last_resort.display()),
    )?;
    fs::write(out.join("probe.rs"), "fn main() {}\n")?;

    if links(&out, &[SCRIPT, "cuda"]) {
        println!("cargo::rustc-link-search=native={}", scripts.display());
        println!("cargo::rustc-link-lib=dylib={SCRIPT}");
    } else if !links(&out, &["cuda"]) {
        // Not every linker takes such a script: gold does not.
        println!("cargo::rustc-link-search=native={}", last_resort.display());
    }
    Ok(())
}

/// Whether the program's own linker takes these libraries.
fn links(out: &Path, libraries: &[&str]) -> bool {
    let variable = |name| env::var(name).unwrap_or_default();
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(out.join("probe.rs")).arg("--out-dir").arg(out).arg("-L").arg(out.join("scripts"));
    rustc.args(["--cap-lints=allow", "--target", &variable("TARGET")]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(libraries.iter().map(|library| format!("-l{library}")));
    rustc.output().is_ok_and(|output| output.status.success())
}
