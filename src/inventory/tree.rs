//! A project's files, on disk or in a commit. Links are followed here, and never out of it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::experiment::context::is_context;
use crate::project::files::read_bytes;
use crate::system::git::{LINK_MODE, TreeListing};

/// Folders that hold other people's files, or copies of the project.
const FOREIGN: [&str; 5] =
    [".git", ".loopgauge", "node_modules", ".worktrees", ".claude/worktrees"];
const MOST_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    File,
    Folder,
    Link(PathBuf),
}

/// Paths are from the project's root, and lead through no link.
pub trait FileTree: Sync {
    fn node(&self, path: &Path) -> Option<Node>;
    /// In order.
    fn children(&self, folder: &Path) -> Vec<PathBuf>;
    /// Every file and link that git would not ignore.
    fn files(&self) -> Vec<PathBuf>;
    fn read(&self, path: &Path) -> Result<Vec<u8>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BrokenLink {
    #[error("leads nowhere")]
    Missing,
    #[error("leads out of the project")]
    Outside,
    #[error("is a loop of links")]
    Loop,
}

pub fn is_foreign(path: &Path) -> bool {
    FOREIGN.iter().any(|folder| path.ends_with(folder))
}

/// Where `path` leads from the real folder `from`, and what is there.
pub fn resolve(
    tree: &dyn FileTree,
    from: &Path,
    path: &Path,
) -> Result<(PathBuf, Node), BrokenLink> {
    let mut real = from.to_owned();
    let mut node = Node::Folder;
    let mut links = 0;
    let mut ahead: Vec<_> = path.iter().rev().map(ToOwned::to_owned).collect();
    while let Some(part) = ahead.pop() {
        match part.to_str() {
            _ if node != Node::Folder => return Err(BrokenLink::Missing),
            Some("/" | ".git") => return Err(BrokenLink::Outside),
            Some(".") => {}
            Some("..") if real.pop() => {}
            Some("..") => return Err(BrokenLink::Outside),
            _ => match tree.node(&real.join(&part)).ok_or(BrokenLink::Missing)? {
                Node::Link(_) if links == MOST_LINKS => return Err(BrokenLink::Loop),
                Node::Link(target) => {
                    links += 1;
                    ahead.extend(target.iter().rev().map(ToOwned::to_owned));
                }
                found => (real, node) = (real.join(part), found),
            },
        }
    }
    Ok((real, node))
}

/// A folder, by its canonical path.
pub struct Disk(pub PathBuf);

impl FileTree for Disk {
    fn node(&self, path: &Path) -> Option<Node> {
        let place = self.0.join(path);
        let found = place.symlink_metadata().ok()?;
        if !found.is_symlink() {
            return found
                .is_dir()
                .then_some(Node::Folder)
                .or(found.is_file().then_some(Node::File));
        }
        let target = place.read_link().ok()?;
        let up: PathBuf = path.iter().skip(1).map(|_| "..").collect();
        let inside = target.strip_prefix(&self.0).ok().map(|rest| up.join(rest));
        Some(Node::Link(inside.unwrap_or(target)))
    }

    fn children(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.0.join(folder)).into_iter().flatten().flatten();
        let names: BTreeSet<PathBuf> = entries.map(|entry| entry.file_name().into()).collect();
        names.into_iter().collect()
    }

    fn files(&self) -> Vec<PathBuf> {
        // Only the project's own rules, so that every machine finds the same files.
        let mut walk = ignore::WalkBuilder::new(&self.0);
        walk.standard_filters(false).git_ignore(true).require_git(false);
        let entries = walk.filter_entry(|entry| !is_foreign(entry.path())).build().flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|it| !it.is_dir()));
        files.filter_map(|file| Some(file.path().strip_prefix(&self.0).ok()?.into())).collect()
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        Ok(read_bytes(&self.0.join(path))?)
    }
}

/// A project as a sandbox of one commit holds it.
pub struct Committed {
    pub listing: TreeListing,
    /// The project's root, from the top of the checkout.
    pub root: PathBuf,
    folders: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    /// Read in one go, since each call of git takes a while.
    likely: HashMap<PathBuf, Vec<u8>>,
}

impl Committed {
    pub fn new(listing: TreeListing, root: &Path) -> Result<Self> {
        let mut folders = BTreeMap::<PathBuf, BTreeSet<PathBuf>>::new();
        let (mut paths, mut entries) = (Vec::new(), Vec::new());
        for (path, entry) in &listing.files {
            let Ok(path) = path.strip_prefix(root) else { continue };
            for (folder, name) in path.ancestors().filter_map(|it| it.parent().zip(it.file_name()))
            {
                if !folders.entry(folder.into()).or_default().insert(name.into()) {
                    break;
                }
            }
            if is_context(path) || path.starts_with(".github/workflows") {
                paths.push(path.to_owned());
                entries.push(entry);
            }
        }
        let likely = paths.into_iter().zip(listing.contents(&entries)?).collect();
        Ok(Self { listing, root: root.into(), folders, likely })
    }
}

impl FileTree for Committed {
    fn node(&self, path: &Path) -> Option<Node> {
        match self.listing.files.get(&self.root.join(path)) {
            Some(entry) if entry.mode == LINK_MODE => {
                Some(Node::Link(String::from_utf8(self.read(path).ok()?).ok()?.into()))
            }
            Some(_) => Some(Node::File),
            None => self.folders.contains_key(path).then_some(Node::Folder),
        }
    }

    fn children(&self, folder: &Path) -> Vec<PathBuf> {
        self.folders.get(folder).into_iter().flatten().cloned().collect()
    }

    fn files(&self) -> Vec<PathBuf> {
        let own = self.listing.files.keys().filter_map(|path| path.strip_prefix(&self.root).ok());
        own.filter(|path| !path.ancestors().any(is_foreign)).map(Into::into).collect()
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        match (self.likely.get(path), self.listing.files.get(&self.root.join(path))) {
            (Some(content), _) => Ok(content.clone()),
            (None, Some(entry)) => self.listing.content(entry),
            (None, None) => Err(BrokenLink::Missing.into()),
        }
    }
}
