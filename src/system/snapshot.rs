//! Tells what changed in a folder from the files' metadata alone. No program can set a file's
//! change time, so no write goes unnoticed.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathKind {
    Folder,
    File,
    Link,
    /// A pipe or a socket.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub kind: PathKind,
    pub mode: u32,
    pub size: u64,
    inode: u64,
    changed: (i64, i64),
}

impl Stamp {
    fn of(found: &Metadata) -> Self {
        let mode = found.mode() & 0o7777;
        let kind = match found.file_type() {
            // A folder's own times only mirror its entries, which are compared one by one.
            it if it.is_dir() => {
                return Self { kind: PathKind::Folder, mode, size: 0, inode: 0, changed: (0, 0) };
            }
            it if it.is_file() => PathKind::File,
            it if it.is_symlink() => PathKind::Link,
            _ => PathKind::Special,
        };
        let changed = (found.ctime(), found.ctime_nsec());
        Self { kind, mode, size: found.len(), inode: found.ino(), changed }
    }
}

/// A path, from the snapshot's root, that is not as it was.
#[derive(Clone, Debug)]
pub struct PathChange {
    pub path: PathBuf,
    pub before: Option<Stamp>,
    pub now: Option<Stamp>,
}

#[derive(Debug)]
pub struct Snapshot {
    root: PathBuf,
    stamps: HashMap<OsString, Stamp>,
}

impl Snapshot {
    /// Of `root` as if it were empty.
    pub fn empty(root: PathBuf) -> Self {
        Self { root, stamps: HashMap::new() }
    }

    pub fn get(&self, path: &Path) -> Option<Stamp> {
        self.stamps.get(path.as_os_str()).copied()
    }

    /// Each folder comes before what it holds.
    pub fn changes(&self) -> io::Result<Vec<PathChange>> {
        self.changes_outside(&HashSet::new())
    }

    /// It doesn't look into the `skipped` folders.
    pub fn changes_outside(&self, skipped: &HashSet<&Path>) -> io::Result<Vec<PathChange>> {
        let mut changes = Vec::new();
        let mut still_there = Vec::with_capacity(self.stamps.len());
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.root.join(&folder))? {
                let entry = entry?;
                let path = folder.join(entry.file_name());
                let now = Stamp::of(&entry.metadata()?);
                let known = self.stamps.get_key_value(path.as_os_str());
                still_there.extend(known.map(|(path, _)| path.as_os_str()));
                let before = known.map(|(_, stamp)| *stamp);
                if now.kind == PathKind::Folder && !skipped.contains(path.as_path()) {
                    folders.push(path.clone());
                }
                let now = if is_usable(now) { now } else { make_usable(&entry.path(), now)? };
                if before != Some(now) {
                    changes.push(PathChange { path, before, now: Some(now) });
                }
            }
        }
        if still_there.len() < self.stamps.len() {
            let still_there: HashSet<&OsStr> = still_there.into_iter().collect();
            let is_skipped = |path: &Path| path.ancestors().skip(1).any(|it| skipped.contains(it));
            let unseen = self.stamps.iter().filter(|(path, _)| !still_there.contains(&***path));
            let gone = unseen.filter(|(path, _)| !is_skipped(Path::new(path)));
            changes.extend(gone.map(|(path, stamp)| PathChange {
                path: path.into(),
                before: Some(*stamp),
                now: None,
            }));
        }
        changes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// Takes the present state of these paths as the one to compare with.
    pub fn accept<'a>(&mut self, paths: impl IntoIterator<Item = &'a Path>) -> io::Result<()> {
        let mut newest = (0, 0);
        for path in paths {
            match self.root.join(path).symlink_metadata().map(|found| Stamp::of(&found)) {
                Ok(stamp) => {
                    newest = newest.max(stamp.changed);
                    self.stamps.insert(path.into(), stamp)
                }
                Err(_) => self.stamps.remove(path.as_os_str()),
            };
        }
        // A write within the same tick of the file system's clock would leave the same stamp.
        for _ in 0..2_000 {
            if Stamp::of(&tempfile::tempfile_in(&self.root)?.metadata()?).changed > newest {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}

fn needed_mode(kind: PathKind) -> u32 {
    match kind {
        PathKind::Folder => 0o700,
        PathKind::File => 0o400,
        PathKind::Link | PathKind::Special => 0,
    }
}

fn is_usable(stamp: Stamp) -> bool {
    stamp.mode & needed_mode(stamp.kind) == needed_mode(stamp.kind)
}

/// Gives the owner back the rights that reading and resetting need.
fn make_usable(path: &Path, stamp: Stamp) -> io::Result<Stamp> {
    fs::set_permissions(path, Permissions::from_mode(stamp.mode | needed_mode(stamp.kind)))?;
    Ok(Stamp::of(&path.symlink_metadata()?))
}
