//! The folder that holds one runner's sandboxes. A lock tells a live job's from a dead one's.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::system::files;

const PREFIX: &str = "loopgauge-";
const LOCK: &str = "sandboxes.lock";

pub struct SandboxRoot {
    pub folder: PathBuf,
    _lock: File,
}

impl SandboxRoot {
    /// Also removes the yards of dead jobs from `temp`.
    pub fn create(temp: &Path) -> Result<Self> {
        sweep(temp);
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(temp)
            .with_context(|| format!("can't make a folder in {}", temp.display()))?;
        // It gets its name only once it is held, so that no sweep finds it free.
        let lock = tempfile::NamedTempFile::new_in(&folder)?;
        lock.as_file().lock()?;
        let lock = lock.persist(folder.path().join(LOCK))?;
        Ok(Self { folder: folder.keep(), _lock: lock })
    }
}

impl Drop for SandboxRoot {
    fn drop(&mut self) {
        remove(&self.folder);
    }
}

fn sweep(temp: &Path) {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(temp).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == user)
            && let Ok(lock) = File::open(entry.path().join(LOCK))
            && lock.try_lock().is_ok()
        {
            remove(&entry.path());
        }
    }
}

/// The lock goes last, so that a removal that is cut short is finished by the next sweep.
fn remove(sandbox_root: &Path) {
    let entries = fs::read_dir(sandbox_root).into_iter().flatten().flatten();
    let mut sandboxes = entries.filter(|entry| entry.file_name() != LOCK);
    _ = sandboxes
        .try_for_each(|entry| files::remove(&entry.path()))
        .and_then(|()| files::remove(sandbox_root));
}
