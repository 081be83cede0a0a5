//! Which of the workspace's targets can run away from the source tree.

use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, Package, TargetKind};
use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    Demos,
    Tests,
    Benches,
}

#[derive(Debug)]
pub struct Target {
    pub package: String,
    pub name: String,
    pub kind: Kind,
    /// Whether it is a library, whose unit tests are what runs.
    pub is_library: bool,
    source: PathBuf,
}

impl Target {
    /// Every target but those that `[package.metadata.pack] skip` names and those that need the compiler.
    pub fn all(packages: &[Package]) -> Vec<Self> {
        let mut targets = Vec::new();
        for package in packages {
            let skip = &package.metadata["pack"]["skip"];
            let found = package.targets.iter().filter_map(|target| Self::new(package, target));
            targets.extend(found.filter(|target| {
                let is_listed = skip.as_array().into_iter().flatten().any(|name| *name == *target.name);
                *skip != true && !is_listed && !target.name.contains("compile_fail")
            }));
        }
        targets
    }

    fn new(package: &Package, target: &cargo_metadata::Target) -> Option<Self> {
        let kind = match target.kind.first()? {
            TargetKind::Bin => Kind::Demos,
            TargetKind::Test => Kind::Tests,
            TargetKind::Lib if target.test => Kind::Tests,
            TargetKind::Bench => Kind::Benches,
            _ => return None,
        };
        Some(Self {
            package: package.name.to_string(),
            name: target.name.clone(),
            kind,
            is_library: target.is_lib(),
            source: target.src_path.clone().into(),
        })
    }

    /// The argument that makes cargo build it.
    pub fn selector(&self) -> String {
        match self.kind {
            Kind::Tests if self.is_library => "--lib".to_owned(),
            Kind::Tests => format!("--test={}", self.name),
            Kind::Demos => format!("--bin={}", self.name),
            Kind::Benches => format!("--bench={}", self.name),
        }
    }

    /// Its executable among what cargo built.
    pub fn executable<'a>(&self, artifacts: &'a [Artifact]) -> Option<&'a Path> {
        let mut own = artifacts.iter().filter(|artifact| artifact.target.src_path == self.source);
        own.find_map(|artifact| Some(artifact.executable.as_ref()?.as_std_path()))
    }

    /// Its path in the pack. Tests of different packages may share a name.
    pub fn packed_path(&self) -> PathBuf {
        let Self { package, name, .. } = self;
        let path = match self.kind {
            Kind::Demos => format!("bin/{name}"),
            Kind::Tests if self.is_library => format!("tests/{package}"),
            // No package's name has a dot, so these cannot collide with a library's.
            Kind::Tests => format!("tests/{package}.{name}"),
            Kind::Benches => format!("benches/{name}"),
        };
        (path + std::env::consts::EXE_SUFFIX).into()
    }
}

/// What has `cargo test --workspace --lib` only build, and leave out the libraries with `test = false`, whose tests need not compile.
pub fn unit_test_flags(packages: &[Package]) -> Vec<String> {
    let is_untested =
        |package: &&Package| package.targets.iter().any(|target| target.is_lib() && !target.test);
    let excluded = packages.iter().filter(is_untested).map(|package| format!("--exclude={}", package.name));
    excluded.chain(["--no-run".to_owned()]).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_needs_the_source_tree_is_left_out() {
        let target = |kind, name| json!({"kind": [kind], "name": name, "src_path": name, "test": true});
        let package = |name, skip, targets: &[_]| -> Package {
            let package = json!({
                "name": name, "metadata": {"pack": {"skip": skip}}, "targets": targets,
                "id": name, "version": "0.1.0", "dependencies": [], "features": {}, "manifest_path": "",
            });
            serde_json::from_value(package).unwrap()
        };
        let demos = [
            target("lib", "demos"),
            target("bin", "spmv"),
            target("bench", "spmv"),
            target("test", "launch"),
            target("test", "readme"),
            target("test", "compile_fail"),
            target("custom-build", "build"),
        ];
        let packages = [
            package("tool", json!(true), &[target("bin", "tool")]),
            package("macros", json!(null), &[target("proc-macro", "macros")]),
            package("demos", json!(["readme"]), &demos),
            package(
                "twin",
                json!(null),
                &[json!({"kind": ["lib"], "name": "twin", "src_path": "twin", "test": false})],
            ),
        ];
        assert_eq!(unit_test_flags(&packages), ["--exclude=twin", "--no-run"]);
        let paths: Vec<_> = Target::all(&packages).iter().map(Target::packed_path).collect();
        let expected = ["tests/demos", "bin/spmv", "benches/spmv", "tests/demos.launch"];
        assert_eq!(paths, expected.map(|path| PathBuf::from(path.to_owned() + std::env::consts::EXE_SUFFIX)));
    }
}
