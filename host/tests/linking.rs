//! The library that stands in for the driver at link time does not hide the real one.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;
use std::process::Command;

/// Links as rustc would: this crate's folder and library come first, and then the other code's.
#[test]
fn other_code_finds_a_driver_in_a_later_folder() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("linking");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("driver.c"), "int cuLaunchKernelEx(void) { return 0; }").unwrap();
    let program = "int cuLaunchKernelEx(void); int main(void) { return cuLaunchKernelEx(); }";
    fs::write(folder.join("program.c"), program).unwrap();
    for arguments in [
        &["-shared", "driver.c", "-o", "libcuda.so"][..],
        &["program.c", "-L", concat!(env!("OUT_DIR"), "/scripts"), "-L.", "-ldynpar_search", "-lcuda"],
    ] {
        let output = Command::new("cc").args(arguments).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
