//! A package on disk, and runs of its build script.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use dynpar_build::CudaBuilder;

const CALLS: &str = "BUILDER_CALLS";

/// The builder that [`Project::script`] describes, if this process is that script.
pub fn builder_from_env() -> Option<CudaBuilder> {
    let calls = env::var(CALLS).ok()?;
    let mut calls = calls.lines().map(|line| line.split(' ').collect::<Vec<_>>());
    let builder = match calls.next()?[..] {
        ["new", path] => CudaBuilder::new(path),
        ["dependency", name] => CudaBuilder::dependency(name),
        ["from_ptx", name, path] => CudaBuilder::from_ptx(name, path),
        _ => panic!("unknown constructor"),
    };
    Some(calls.fold(builder, |builder, call| match call[0] {
        "link_ptx" => builder.link_ptx(call[1]),
        "architectures" => builder.architectures(&call[1..]),
        "toolchain" => builder.toolchain(call[1]),
        "line_info" => builder.line_info(true),
        "features" => builder.features(call[1..].iter().copied()),
        _ => panic!("unknown method"),
    }))
}

pub struct Project {
    pub folder: PathBuf,
    out_dir: PathBuf,
}

impl Project {
    /// Its `OUT_DIR` is placed so that it shares the workspace's GPU build of `core`.
    pub fn new(name: &str) -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("build").join(name);
        let _ = fs::remove_dir_all(&root);
        let project = Self { folder: root.join("my project"), out_dir: root.join("out") };
        fs::create_dir_all(&project.folder).unwrap();
        project
    }

    /// A project whose `main.ptx` holds `items`.
    pub fn with_ptx(name: &str, items: &str) -> Self {
        let project = Self::new(name);
        project.write_ptx("main.ptx", items);
        project
    }

    pub fn write_ptx(&self, file: &str, items: &str) {
        self.write(file, format!(".version 7.8\n.target sm_75\n.address_size 64\n{items}"));
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// A build script that makes these calls, each a name and its arguments.
    pub fn script(&self, calls: &[&str]) -> Script {
        let mut command = Command::new(env::current_exe().unwrap());
        command.current_dir(&self.folder).env(CALLS, calls.join("\n")).env_remove("DYNPAR_ARCH");
        command.env("CARGO_MANIFEST_DIR", &self.folder).env("OUT_DIR", &self.out_dir);
        command.env_remove("DYNPAR_WORK_DIR").env_remove("DYNPAR_TOOLCHAIN");
        Script(command)
    }

    pub fn output(&self, file: &str) -> PathBuf {
        self.out_dir.join("dynpar").join(file)
    }

    pub fn read_output(&self, file: &str) -> String {
        fs::read_to_string(self.output(file)).unwrap()
    }
}

pub struct Script(Command);

impl Script {
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Returns what the script told cargo.
    #[track_caller]
    pub fn succeeds(mut self) -> String {
        let output = self.0.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn fails_with(mut self, phrases: &[&str]) {
        let output = self.0.output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert_contains(&message, phrases);
    }
}

#[track_caller]
pub fn assert_contains(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

/// PTX for an entry that calls the device runtime, so that it links only with the archive.
pub const PARENT: &str = "
.extern .func (.param .b32 status) __cudaCDP2GetLastError();
.visible .entry parent() {
    .param .b32 status;
    call.uni (status), __cudaCDP2GetLastError, ();
    ret;
}
";
