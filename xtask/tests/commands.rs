//! What set-up and the packed test runner say when things go wrong.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

fn write_program(path: &Path, body: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn setup_that_cannot_install_names_the_commands_and_leaves_nothing() {
    let root = tempfile::tempdir().unwrap();
    let programs = root.path().join("programs");
    write_program(&programs.join("python3"), r#"[ "$3" = --version ]"#);
    let mut xtask = Command::new(env!("CARGO_BIN_EXE_xtask"));
    xtask.arg("setup").env("PATH", programs).env("DYNPAR_CUDA", root.path());
    let output = xtask.env("CARGO_MANIFEST_DIR", root.path().join("xtask")).output().unwrap();

    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success());
    let (attempt, advice) = message.split_once("cannot install CUDA 13.0").expect(&message);
    assert!(attempt.contains("installing CUDA 13.0 with `python3 -m pip install"), "{message}");
    assert!(
        advice.contains("'nvidia-cuda-nvcc==13.0.*'") && advice.contains("micromamba create"),
        "{message}"
    );
    assert_eq!(fs::read_dir(root.path().join(".toolkit")).unwrap().count(), 1, "only the lock is left");
}

#[test]
fn the_runner_requires_a_gpu_and_reports_failures_and_hangs() {
    let pack = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    let runner = pack.path().join("run-tests.sh");
    fs::write(&runner, include_str!("../src/pack/run-tests.sh")).unwrap();
    let run = || {
        let mut bash = Command::new("bash");
        let output =
            bash.arg(&runner).env("DYNPAR_TEST_TIMEOUT", "2").env_remove("DYNPAR_REQUIRE_GPU").output();
        output.map(|output| (output.status.success(), String::from_utf8(output.stdout).unwrap())).unwrap()
    };
    assert!(!run().0, "an empty pack does not pass");

    write_program(&pack.path().join("bin/spmv"), "true");
    write_program(
        &pack.path().join("tests/good"),
        r#"[ "$DYNPAR_REQUIRE_GPU" = 1 ] && "$CARGO_BIN_EXE_spmv""#,
    );
    assert!(run().0);

    write_program(&pack.path().join("tests/bad"), "exit 101");
    write_program(&pack.path().join("tests/hangs"), "exec sleep 600");
    let (passed, text) = run();
    let summary = "failed with status 101: bad\ntimed out: hangs\n1 of 3 test binaries passed\n";
    assert!(!passed && text.ends_with(summary), "{text}");
}
