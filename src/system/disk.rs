//! How much room a disk has.

use std::io;
use std::path::{Path, PathBuf};

use crate::experiment::problem::Problem;

/// With less than this, some write has probably failed.
const AS_GOOD_AS_FULL: u64 = 1 << 20;

pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    Ok(rustix::fs::statvfs(folder).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))?)
}

/// A file system that states no size, as some network ones do, is taken to have room.
pub fn require_room(folder: &Path) -> Result<(), Problem> {
    let has_size = rustix::fs::statvfs(folder).is_ok_and(|disk| disk.f_blocks > 0);
    if has_size && free_bytes(folder).is_ok_and(|free| free < AS_GOOD_AS_FULL) {
        let problem = Problem::failure(format!("the disk of {} is full", folder.display()));
        return Err(problem.help("make room there, or set TMPDIR to a folder on another disk"));
    }
    Ok(())
}

/// Where sandboxes are made. Under a Mac's own temp folder, a Unix socket's path gets too long.
pub fn temp_folder() -> PathBuf {
    Some(std::env::temp_dir()).filter(|it| !it.starts_with("/var/folders")).unwrap_or("/tmp".into())
}
