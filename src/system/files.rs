//! File operations for folders that untrusted programs have written to. None follows a link.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

/// Removes whatever is at `path`, read-only folders too.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            fs::set_permissions(path, Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
        _ => fs::remove_file(path),
    }
}

/// Copies a file with its mode and time, a link as a link, and a folder with all that it holds.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let found = from.symlink_metadata()?;
    if found.is_symlink() {
        std::os::unix::fs::symlink(from.read_link()?, to)
    } else if found.is_dir() {
        fs::create_dir_all(to)?;
        fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))
        })
    } else {
        fs::copy(from, to)?;
        File::open(to)?.set_modified(found.modified()?)
    }
}

/// A folder whose relative paths can't lead out of it.
#[derive(Clone, Debug)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// The full path, if only real folders lie on the way to it.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        let is_folder = |above| self.0.join(above).symlink_metadata().is_ok_and(|it| it.is_dir());
        let reachable = is_plain(path) && path.ancestors().skip(1).all(is_folder);
        reachable.then(|| self.0.join(path))
    }

    /// `None` for anything but a regular file of at most `limit` bytes.
    pub fn read(&self, path: &Path, limit: u64) -> Option<Vec<u8>> {
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options().read(true).custom_flags(flags).open(self.locate(path)?).ok()?;
        file.metadata().ok().filter(|found| found.is_file() && found.len() <= limit)?;
        let mut content = Vec::new();
        file.take(limit).read_to_end(&mut content).ok()?;
        Some(content)
    }

    /// Makes the folders that lead to `path`, and removes what is in their way or at it.
    pub fn clear(&self, path: &Path) -> io::Result<PathBuf> {
        if !is_plain(path) {
            return Err(io::Error::other(format!("{} is not inside the project", path.display())));
        }
        let mut place = self.0.clone();
        for part in path.components() {
            if !place.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                remove(&place)?;
                fs::create_dir(&place)?;
            }
            place.push(part);
        }
        remove(&place)?;
        Ok(place)
    }

    pub fn write(&self, path: &Path, content: &[u8], executable: bool) -> io::Result<()> {
        let before = self.locate(path).and_then(|place| place.symlink_metadata().ok());
        let mode = if executable { 0o755 } else { 0o644 };
        let place = self.clear(path)?;
        let mut file = File::options().write(true).create_new(true).mode(mode).open(&place)?;
        file.write_all(content)?;
        if executable {
            // It can't be run while a child forked by another thread still has it open for writing.
            file.lock()?;
            drop(file);
            File::open(place)?.lock_shared()?;
        }
        before.map_or(Ok(()), |before| self.mark_newer(path, &before))
    }

    /// Python trusts its compiled copy of a file that has the same size and the same second.
    pub fn mark_newer(&self, path: &Path, before: &fs::Metadata) -> io::Result<()> {
        let Some(place) = self.locate(path) else { return Ok(()) };
        match place.symlink_metadata() {
            Ok(now)
                if now.is_file() && (now.len(), now.mtime()) == (before.len(), before.mtime()) =>
            {
                File::open(place)?.set_modified(now.modified()? + Duration::from_secs(1))
            }
            _ => Ok(()),
        }
    }

    /// Also removes the folders that this leaves empty, as git does.
    pub fn prune(&self, path: &Path) -> io::Result<()> {
        self.remove(path)?;
        _ = path.ancestors().skip(1).map_while(|it| self.locate(it)).try_for_each(fs::remove_dir);
        Ok(())
    }

    pub fn remove(&self, path: &Path) -> io::Result<()> {
        self.locate(path).map_or(Ok(()), |place| remove(&place))
    }
}

fn is_plain(path: &Path) -> bool {
    let plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    path.file_name().is_some() && path.components().all(plain)
}
