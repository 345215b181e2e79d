//! Atomic file output: an existing file is replaced only after the new content is completely written.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{CliError, Result};
use crate::service::defer_termination;

/// Ctrl-C or SIGTERM leaves no temporary file.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write_file = || {
        let mut file = AtomicFile::create(path)?;
        file.write(content.as_ref())?;
        file.commit()
    };
    if is_special_file(path) { write_file() } else { defer_termination(write_file) }
}

/// Whether `path` exists and is no regular file, such as a pipe or a device.
fn is_special_file(path: &Path) -> bool {
    path.exists() && !path.is_file()
}

/// Writes to a temporary file, which `commit` renames to the destination. Dropping it earlier deletes that file.
pub struct AtomicFile {
    path: PathBuf,
    file: File,
    /// The temporary path and the destination path. `None` for a pipe or a device, which is written directly.
    pending_rename: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).map_err(|error| CliError::input(format_write_error(path, &error)))
    }

    fn open(path: &Path) -> io::Result<Self> {
        if is_special_file(path) {
            return Ok(Self { path: path.into(), file: File::options().write(true).open(path)?, pending_rename: None });
        }
        // Resolve symbolic links, so that the rename replaces the link's target and not the link.
        let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let output_directory = destination.parent().unwrap_or(&destination);
        let temp_file =
            tempfile::Builder::new().prefix(".inducta-").make_in(output_directory, |path| File::create_new(path))?;
        let (file, temp_path) = temp_file.into_parts();
        fs::metadata(path).map_or(Ok(()), |metadata| file.set_permissions(metadata.permissions()))?;
        Ok(Self { path: path.into(), file, pending_rename: Some((temp_path, destination)) })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| CliError::runtime(format_write_error(&self.path, &error)))
    }

    pub fn commit(self) -> Result<()> {
        let Some((temp_path, destination)) = self.pending_rename else { return Ok(()) };
        let persist_result = self.file.sync_data().and_then(|()| Ok(temp_path.persist(destination)?));
        persist_result.map_err(|error| CliError::runtime(format_write_error(&self.path, &error)))
    }
}

fn format_write_error(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}

/// Rejects a `path` with an extension other than `expected_extension`, so that e.g. the study is not overwritten.
pub fn check_extension(path: &Path, expected_extension: &str) -> Result<()> {
    match path.extension() {
        Some(actual_extension) if !actual_extension.eq_ignore_ascii_case(expected_extension) => Err(CliError::input(
            format!("{} must end in .{expected_extension}, the format that is written", path.display()),
        )),
        _ => Ok(()),
    }
}
