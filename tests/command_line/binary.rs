//! Runs a demo.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// An empty folder to run demos in.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.path(file), text).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// `line` is a demo's name and its arguments, between spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(std::path::absolute(locate(words.next().unwrap())).unwrap());
        command.args(words).current_dir(&self.0);
        command
    }

    /// The standard output of a run that must succeed and print nothing else.
    pub fn output(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && errors.is_empty(), "`{line}`: {}: {errors}", output.status);
        String::from_utf8(output.stdout).unwrap()
    }

    /// The same with `--json`.
    pub fn json(&self, line: &str) -> Vec<Value> {
        self.output(&format!("{line} --json"))
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The standard error of a run that must fail, though not by a panic.
    pub fn error(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(matches!(output.status.code(), Some(1 | 2)), "`{line}`: {}: {errors}", output.status);
        errors
    }
}

/// Tests that were packed for another machine are told at run time where the demos are.
fn locate(demo: &str) -> PathBuf {
    let built = || Path::new(env!("CARGO_BIN_EXE_hello")).with_file_name(demo);
    std::env::var_os(format!("CARGO_BIN_EXE_{demo}")).map_or_else(built, PathBuf::from)
}
