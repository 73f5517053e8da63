//! The folder that holds one runner's sandboxes. A lock tells a live job's from a dead one's.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::system::files;

const PREFIX: &str = "loopgauge-";
const LOCK: &str = "sandboxes.lock";

pub struct SandboxRoot {
    pub folder: PathBuf,
    _lock: File,
    is_being_removed: bool,
}

impl SandboxRoot {
    /// Also removes the folders of dead jobs from `temp`.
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
        Ok(Self { folder: folder.keep(), _lock: lock, is_being_removed: false })
    }

    /// Leaves the removal to a program that may outlive us, and waits only a moment for it.
    pub fn remove_in_background(&mut self) {
        const MOMENT: Duration = Duration::from_millis(700);
        // The second try is for what was still being written, or is read-only.
        let script = r#"rm -rf "$0" || { sleep 1; chmod -R u+rwX "$0"; rm -rf "$0"; }"#;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).arg(&self.folder).process_group(0);
        command.env_clear().env("PATH", "/usr/bin:/bin");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let Ok(mut removal) = command.spawn() else { return };
        self.is_being_removed = true;
        let (done, has_ended) = mpsc::channel();
        std::thread::spawn(move || done.send(removal.wait()));
        has_ended.recv_timeout(MOMENT).ok();
    }
}

impl Drop for SandboxRoot {
    fn drop(&mut self) {
        if !self.is_being_removed {
            remove(&self.folder);
        }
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
