//! The file of `--out`, which is written whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::progress::Progress;
use super::{Error, Result};

#[derive(Debug)]
pub(super) struct OutFile {
    given: PathBuf,
    /// The file to replace, past any links. None for a pipe or a device, which is written in place.
    replaced: Option<PathBuf>,
}

impl OutFile {
    /// Fails now if the file could not be written later.
    pub fn new(path: &Path) -> Result<Self> {
        let replaced = file_to_replace(path).map_err(|reason| Error::Write { path: path.into(), reason })?;
        Ok(Self { given: path.into(), replaced })
    }

    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let progress = Progress::new(self.given.display());
        progress.say("writing");
        let fill = |file: &File| {
            let mut out = BufWriter::with_capacity(1 << 20, file);
            content(&mut out).and_then(|()| out.flush())
        };
        let written = match &self.replaced {
            None => File::options().write(true).open(&self.given).and_then(|file| fill(&file)),
            Some(path) => draft_of(path).and_then(|draft| {
                if let Ok(old) = fs::metadata(path) {
                    draft.as_file().set_permissions(old.permissions())?;
                }
                fill(draft.as_file())?;
                draft.persist(path).map(drop).map_err(|failure| failure.error)
            }),
        };
        match written {
            Err(reason) if reason.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::Write { path: self.given.clone(), reason })
            }
            _ => Ok(()),
        }
    }
}

fn file_to_replace(path: &Path) -> io::Result<Option<PathBuf>> {
    let path = match fs::metadata(path) {
        _ if path.as_os_str() == "-" => {
            return Err(io::Error::other("standard output holds the timings; give `--out` a file's name"));
        }
        Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => return Ok(None),
        Ok(found) if found.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
        Ok(_) => fs::canonicalize(path)?,
        Err(_) => std::path::absolute(path)?,
    };
    draft_of(&path).map(|_| Some(path))
}

/// A file beside `path`, since only a rename within one folder is sure to be atomic.
fn draft_of(path: &Path) -> io::Result<NamedTempFile> {
    // The default would be a file that only its owner can read.
    tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |draft| File::create_new(draft))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("result");
        let out = OutFile::new(&path).unwrap();
        out.write(|file| file.write_all(b"old")).unwrap();
        let fail = |file: &mut dyn Write| file.write_all(b"new").and(Err(io::ErrorKind::StorageFull.into()));
        assert!(matches!(out.write(fail), Err(Error::Write { .. })));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
