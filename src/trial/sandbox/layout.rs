//! Where a sandbox's parts are.

use std::path::{Path, PathBuf};

pub const TREE: &str = "work";
pub const HOME: &str = "home";
/// Beside the home folder, since Codex won't keep its helper programs under `TMPDIR`.
pub const TEMP: &str = "tmp";

#[derive(Clone, Debug)]
pub struct Layout {
    /// Holds the three folders that programs may write to.
    pub open: PathBuf,
    /// Ours alone.
    pub private: PathBuf,
    /// The project's root, from the top of the tree.
    pub prefix: PathBuf,
}

impl Layout {
    pub fn new(folder: &Path, prefix: &Path) -> Self {
        Self { open: folder.join("s"), private: folder.join("private"), prefix: prefix.into() }
    }

    pub fn tree(&self) -> PathBuf {
        self.open.join(TREE)
    }

    pub fn project(&self) -> PathBuf {
        self.tree().components().chain(self.prefix.components()).collect()
    }

    pub fn home(&self) -> PathBuf {
        self.open.join(HOME)
    }

    pub fn temp(&self) -> PathBuf {
        self.open.join(TEMP)
    }
}
