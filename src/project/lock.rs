//! A live job holds a file lock, which the kernel frees however the job ends.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

pub struct Lock(File);

impl Lock {
    /// `None` if a live process holds it.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let take = || -> std::io::Result<Option<Self>> {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let file = File::options().create(true).append(true).open(path)?;
            // Someone who only asks `is_held` has it for an instant.
            for _ in 0..25 {
                match file.try_lock() {
                    Ok(()) => return Ok(Some(Self(file))),
                    Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
                    Err(TryLockError::Error(error)) => return Err(error),
                }
            }
            Ok(None)
        };
        take().with_context(|| format!("can't lock {}", path.display()))
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being started shares the descriptor.
        let _ = self.0.unlock();
    }
}
