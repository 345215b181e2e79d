//! A file that holds back some disk space, so that a campaign can be deleted once the disk is full.

use std::io::{self, Write};
use std::path::Path;

const FILE_NAME: &str = "reserve";
const RESERVE_BYTES: usize = 2 << 20;
/// The free space beyond the reserve that lets a campaign continue.
const MIN_FREE_BYTES: usize = 1 << 20;

/// Creates the reserve if it is missing. Fails unless `MIN_FREE_BYTES` more can be written. Blocking.
pub fn ensure_free_space(data_directory: &Path) -> io::Result<()> {
    let write_zeros = |byte_count: usize| {
        let mut file = tempfile::NamedTempFile::new_in(data_directory)?;
        file.write_all(&vec![0; byte_count]).and(Ok(file))
    };
    let (_free_space, path) = (write_zeros(MIN_FREE_BYTES)?, data_directory.join(FILE_NAME));
    if !path.exists() {
        write_zeros(RESERVE_BYTES)?.persist(path)?;
    }
    Ok(())
}

pub fn release_reserve(data_directory: &Path) {
    let _ = std::fs::remove_file(data_directory.join(FILE_NAME));
}
