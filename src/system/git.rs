//! The user's repository, which we only ever read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    /// The top of the working tree.
    pub top: PathBuf,
    /// The project's root, from `top`. Empty when they are the same.
    pub prefix: PathBuf,
}

impl Checkout {
    pub fn discover(_project_root: &Path) -> Result<Self> {
        todo!()
    }

    /// The full hash of the commit that `revision` names.
    pub fn commit(&self, _revision: &str) -> Result<String> {
        todo!()
    }

    /// The full hash of a commit's tree.
    pub fn tree(&self, _commit: &str) -> Result<String> {
        todo!()
    }

    /// Changed and untracked files, from `top`.
    pub fn dirty_paths(&self) -> Result<Vec<PathBuf>> {
        todo!()
    }
}
