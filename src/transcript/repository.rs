//! The repository that a session ran in, which may be gone, or on another machine.

use std::fs;
use std::path::{Path, PathBuf};

/// Where agents make worktrees inside a repository.
const WORKTREE_FOLDERS: [&str; 2] = ["/.claude/worktrees/", "/.worktrees/"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// The top of the working tree, which the ids of files start from.
    pub top: PathBuf,
    /// The top of the main working tree, which stands for all of them.
    pub main: PathBuf,
}

impl Repository {
    /// Outside any repository, the folder stands for one.
    pub fn around(folder: &str) -> Self {
        let folder = Path::new(split_worktree(folder).map_or(folder, |(repository, _)| repository));
        let mut above = folder.ancestors().filter(|_| folder.is_absolute());
        let top = above.find(|folder| folder.join(".git").exists()).unwrap_or(folder);
        Self { top: top.to_owned(), main: main_tree(top).unwrap_or_else(|| top.to_owned()) }
    }

    /// Its other working trees.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let notes = fs::read_dir(self.main.join(".git/worktrees")).into_iter().flatten().flatten();
        let links = notes.filter_map(|note| fs::read_to_string(note.path().join("gitdir")).ok());
        links.filter_map(|link| Some(Path::new(link.trim()).parent()?.to_owned())).collect()
    }
}

/// For a path in a worktree that an agent made: the repository, and the path within the worktree.
pub fn split_worktree(path: &str) -> Option<(&str, &str)> {
    let (repository, rest) = WORKTREE_FOLDERS.iter().find_map(|folder| path.split_once(folder))?;
    Some((repository, rest.split_once('/').map_or("", |(_, within)| within)))
}

fn main_tree(top: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(top.join(".git")).ok()?;
    let notes = top.join(link.strip_prefix("gitdir:")?.trim());
    let common = notes.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?;
    let main = if common.ends_with(".git") { common.parent()? } else { common };
    Some(main.canonicalize().unwrap_or_else(|_| main.to_owned()))
}
