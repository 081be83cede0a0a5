//! File access whose errors name the file.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::error::{Cause, Result};

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Cause {
    move |source| Cause::Io { action, path: path.to_owned(), source }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(failed("read", path))
}

pub fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(failed("read", path))
}

/// Replaces a file at once, and leaves it alone if it is the same, because cargo goes by file times.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents.as_ref()) {
        return Ok(());
    }
    let partial = path.with_added_extension("partial");
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(&partial, contents))
        .and_then(|()| fs::rename(&partial, path))
        .map_err(failed("write", path))
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(failed("remove", path)(error)),
        _ => Ok(()),
    }
}

/// Creates a folder, and keeps other build scripts out of it until the result is dropped.
pub fn lock_folder(folder: &Path) -> Result<File> {
    let file = fs::create_dir_all(folder).and_then(|()| File::create(folder.join("lock")));
    let file = file.map_err(failed("create", folder))?;
    match file.lock() {
        Err(error) if error.kind() != io::ErrorKind::Unsupported => Err(failed("lock", folder)(error)),
        _ => Ok(file),
    }
}

pub fn run(command: &mut Command) -> Result<Output> {
    let output = command.output();
    output.map_err(failed("run", Path::new(command.get_program())))
}

/// A part of a file name that changes with `value`.
pub fn fingerprint(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The files after the colon of a make rule.
pub fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let list = rule.split_once(": ").map_or("", |(_, list)| list).trim_end().replace("\\ ", "\0");
    list.split(' ').map(|path| path.replace('\0', " ").into()).collect()
}
