//! What `cargo xtask new` writes and refuses. `examples/check.sh` builds the result.
#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use toml::Table;

/// What it said, as `Err` if it failed. `shell` runs first.
fn new(shell: &str, dir: &Path, options: &[&str]) -> Result<String, String> {
    let mut command = Command::new("bash");
    command.args(["-c", &format!(r#"{shell}; exec "$0" new "$@""#), env!("CARGO_BIN_EXE_xtask")]);
    let output = command.arg(dir).args(options).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    if output.status.success() { Ok(said) } else { Err(said) }
}

fn read(dir: &Path, file: &str) -> String {
    fs::read_to_string(dir.join(file)).unwrap()
}

fn entries(dir: &Path) -> usize {
    fs::read_dir(dir).unwrap().count()
}

#[test]
fn a_project_takes_its_folders_name_and_this_checkout() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("it's $HOME/kick-starter");
    new(":", &dir, &[]).unwrap();
    let manifest: Table = read(&dir, "Cargo.toml").parse().unwrap();
    assert_eq!(manifest["package"]["name"].as_str(), Some("kick-starter"));
    let libraries = manifest["workspace"]["dependencies"].as_table().unwrap();
    assert_eq!(libraries.len(), 3);
    for (name, source) in libraries {
        let library: Table = read(Path::new(source["path"].as_str().unwrap()), "Cargo.toml").parse().unwrap();
        assert_eq!(library["package"]["name"].as_str(), Some(&**name));
    }
    let main = read(&dir, "src/main.rs");
    assert!(
        main.contains("use kick_starter_kernels::") && main.contains("(\"kick-starter-kernels\")"),
        "{main}"
    );
    assert_eq!(entries(dir.parent().unwrap()), 1);
}

#[test]
fn a_url_stays_text() {
    let (dir, url) = (tempfile::tempdir().unwrap(), "file:///starter \"' }\n[patch] \\ $(x)");
    new(":", dir.path(), &["--name", "demo", "--git", url]).unwrap();
    let manifest: Table = read(dir.path(), "Cargo.toml").parse().unwrap();
    assert_eq!(manifest["workspace"]["dependencies"]["dynpar"]["git"].as_str(), Some(url));
}

#[test]
fn what_is_refused_leaves_all_as_it_was() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join(".kept"), "mine").unwrap();
    // The lock file is too large for this, and is the last to be written.
    let full_disk = "trap '' XFSZ; ulimit -f 8";
    for (shell, dir, advice) in [
        (":", "", "is not empty"),
        (":", ".kept", "as a folder"),
        (":", "a\"b", "`--name`"),
        (":", "2d", "starts with a letter"),
        (":", "dynpar_device", "uses the name"),
        (":", "build", "uses the name"),
        (full_disk, "demo", "cannot write"),
    ] {
        let said = new(shell, &root.path().join(dir), &[]).unwrap_err();
        assert!(said.contains(advice), "{said}");
        assert_eq!((entries(root.path()), &*read(root.path(), ".kept")), (1, "mine"), "{dir}");
    }
}
