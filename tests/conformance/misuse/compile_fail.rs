//! Each file in `cases` breaks one rule, and must be refused with the message beside it.
//!
//! This is a package of its own because trybuild compiles all of a package's dependencies again.
//! After a change of wording, `TRYBUILD=overwrite` rewrites the messages.

use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

fn refused(files: &str) -> Result<Completion, Failed> {
    trybuild::TestCases::new().compile_fail(files);
    Ok(Completion::Completed)
}

/// These messages quote `core`, which rustc words differently when it lacks the source.
fn refused_quoting_core() -> Result<Completion, Failed> {
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output()?.stdout;
    if !Path::new(String::from_utf8(sysroot)?.trim()).join("lib/rustlib/src/rust/library").is_dir() {
        return Ok(Completion::ignored_with("needs `rustup component add rust-src`"));
    }
    refused("cases/quoting_core/*.rs")
}

fn main() -> ExitCode {
    let trials = vec![
        Trial::ignorable_test("misuse_does_not_compile", || refused("cases/*.rs")),
        Trial::ignorable_test("misuse_does_not_compile_quoting_core", refused_quoting_core),
    ];
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials).exit_code()
}
