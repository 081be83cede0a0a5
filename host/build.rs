//! Satisfies the `-lcuda` that cust asks for on a machine with no driver and no stub of one. The
//! library can be empty, since this crate defines every symbol that cust declares.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    // On Windows cust does not build without the toolkit, which has `cuda.lib`.
    if env::var_os("CARGO_CFG_WINDOWS").is_none() {
        let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
        fs::write(folder.join("libcuda.a"), "!<arch>\n")?;
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    Ok(())
}
