//! A program that is built with `panic = "abort"`, which no test can be.

use std::process::Command;

#[test]
fn a_thread_can_end_early_and_a_panic_is_printed() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet", "--offline", "--package=dynpar-cpu", "--example=aborting"]);
    cargo.args(["--config=profile.dev.panic='abort'", "--config=profile.dev.opt-level=0"]);
    let output = cargo.arg(concat!("--target-dir=", env!("CARGO_TARGET_TMPDIR"), "/abort")).output().unwrap();
    let (printed, errors) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert_eq!((output.status.success(), printed.trim()), (false, "32 threads stayed"), "{errors}");
    for part in
        ["kernel `fails`, block [0, 0, 0]: thread 5 panicked at", "aborting.rs:16", "an unlucky thread"]
    {
        assert!(errors.contains(part), "{errors}");
    }
}
