//! A commit's files as a sandbox holds them: submodules as plain folders, LFS files as their
//! content, and our own files left out.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::checkout::Checkout;
use super::command::{Git, common_folder, records, to_path};
use crate::experiment::problem::Problem;
use crate::experiment::text::lossy;

pub const LINK_MODE: u32 = 0o120_000;
const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1";
/// The sizes that a pointer without extensions can have.
const LFS_POINTER_SIZES: std::ops::RangeInclusive<u64> = 120..=150;

#[derive(Clone, Debug, Eq)]
pub struct TreeEntry {
    pub mode: u32,
    pub object: String,
    /// Which of the listing's repositories has the object.
    pub(super) source: usize,
    /// The file that an LFS pointer stands for.
    pub(super) large: Option<PathBuf>,
}

impl PartialEq for TreeEntry {
    fn eq(&self, other: &Self) -> bool {
        (self.mode, &self.object) == (other.mode, &other.object)
    }
}

#[derive(Clone, Debug, Default)]
pub struct TreeListing {
    /// By path from the top.
    pub files: BTreeMap<PathBuf, TreeEntry>,
    /// The checkout and its submodules, each with the tree objects that can be used unchanged.
    pub(super) sources: Vec<(PathBuf, Vec<String>)>,
    /// Submodules that the user has not checked out either.
    pub absent_submodules: Vec<PathBuf>,
}

impl TreeListing {
    pub fn read(checkout: &Checkout, commit: &str, left_out: &[PathBuf]) -> Result<Self> {
        let mut listing = Self::default();
        listing.add(checkout, Path::new(""), commit, left_out).map_err(|error| {
            checkout.commit(commit).err().unwrap_or_else(|| explain_gap(&checkout.top, error))
        })?;
        Ok(listing)
    }

    fn add(&mut self, top: &Checkout, at: &Path, commit: &str, left_out: &[PathBuf]) -> Result<()> {
        let repository = top.top.join(at);
        let source = self.sources.len();
        let list = ["ls-tree", "-r", "-t", "-z", "--full-tree", "--end-of-options", commit];
        let output = Git::reading(&repository).args(list).run()?;
        let (mut trees, mut submodules, mut attributes) = (Vec::new(), Vec::new(), Vec::new());
        for record in records(&output) {
            let (mode, kind, object, path) = parse(record).context("git listed a broken tree")?;
            let path = at.join(path);
            match kind {
                _ if left_out.iter().any(|ours| path.starts_with(ours)) => {}
                "tree" => trees.push((path, object)),
                "commit" => submodules.push((path, object)),
                _ => {
                    if path.ends_with(".gitattributes") {
                        attributes.push(object.clone());
                    }
                    self.files.insert(path, TreeEntry { mode, object, source, large: None });
                }
            }
        }
        let mut altered = self.find_large_files(&repository, source, &attributes)?;
        altered.extend(left_out.iter().chain(submodules.iter().map(|(path, _)| path)).cloned());
        let altered: std::collections::HashSet<_> =
            altered.iter().flat_map(|path| path.ancestors()).collect();
        trees.retain(|(tree, _)| !altered.contains(tree.as_path()));
        self.sources.push((repository, trees.into_iter().map(|(_, object)| object).collect()));
        for (path, commit) in submodules {
            if !top.top.join(&path).join(".git").exists() {
                self.absent_submodules.push(path);
                continue;
            }
            self.add(top, &path, &commit, left_out).map_err(|error| {
                let shown = path.display();
                error.downcast::<Problem>().unwrap_or_else(|_| {
                    Problem::input(format!("the submodule {shown} lacks its commit {commit}"))
                        .help(format!("run `git fetch origin {commit}` in {shown}"))
                })
            })?;
        }
        Ok(())
    }

    /// Returns the paths of the repository's LFS files.
    fn find_large_files(
        &mut self,
        repository: &Path,
        source: usize,
        attributes: &[String],
    ) -> Result<Vec<PathBuf>> {
        let uses_lfs = |text: &Vec<u8>| memchr::memmem::find(text, b"filter=lfs").is_some();
        if !blobs(repository, attributes)?.iter().any(uses_lfs) {
            return Ok(Vec::new());
        }
        let mut files: Vec<_> = self.files.iter_mut().filter(|it| it.1.source == source).collect();
        let objects = |files: &[(&PathBuf, &mut TreeEntry)]| -> Vec<String> {
            files.iter().map(|(_, entry)| entry.object.clone()).collect()
        };
        let sizes = Git::reading(repository).args(["cat-file", "--batch-check=%(objectsize)"]);
        let sizes = sizes.input(objects(&files).join("\n")).line()?;
        let mut sizes = sizes.lines().map(|size| size.parse().unwrap_or(0));
        files.retain(|_| sizes.next().is_some_and(|size| LFS_POINTER_SIZES.contains(&size)));
        let texts = blobs(repository, &objects(&files))?;
        let storage = lfs_storage(repository)?;
        let mut found = Vec::new();
        for ((path, entry), text) in files.into_iter().zip(texts) {
            let Some(hash) = lfs_hash(&text) else { continue };
            let content = storage.join("objects").join(&hash[..2]).join(&hash[2..4]).join(hash);
            if !content.is_file() {
                let message = format!("the Git LFS file {} is not downloaded", path.display());
                return Err(Problem::input(message).help("run `git lfs fetch --all`").into());
            }
            entry.large = Some(content);
            found.push(path.clone());
        }
        Ok(found)
    }

    /// If not, git would write the same file differently for the two.
    pub fn has_attributes_of(&self, other: &Self) -> bool {
        let is_attributes = |(path, _): &(&PathBuf, &TreeEntry)| path.ends_with(".gitattributes");
        self.files.iter().filter(is_attributes).eq(other.files.iter().filter(is_attributes))
    }

    /// A file's content as git stores it.
    pub fn content(&self, entry: &TreeEntry) -> Result<Vec<u8>> {
        match &entry.large {
            Some(file) => Ok(std::fs::read(file)?),
            None => {
                let repository = &self.sources[entry.source].0;
                Git::reading(repository).args(["cat-file", "blob", &entry.object]).run()
            }
        }
    }

    /// The same for many files. Git is called once for those of the checkout itself.
    pub fn contents(&self, entries: &[&TreeEntry]) -> Result<Vec<Vec<u8>>> {
        let is_own = |entry: &TreeEntry| entry.source == 0 && entry.large.is_none();
        let own: Vec<String> =
            entries.iter().filter(|it| is_own(it)).map(|it| it.object.clone()).collect();
        let repository = &self.sources[0].0;
        let mut own =
            blobs(repository, &own).map_err(|error| explain_gap(repository, error))?.into_iter();
        let next = |entry: &&TreeEntry| match is_own(entry) {
            true => own.next().context("git stopped early"),
            false => self.content(entry),
        };
        entries.iter().map(next).collect()
    }

    /// Writes a pack that holds these objects of one source, and nothing else.
    pub(super) fn pack(&self, source: usize, objects: &[&str], file: File) -> Result<()> {
        let repository = &self.sources[source].0;
        let pack = ["pack-objects", "--stdout", "-q", "--window=0", "--compression=1"];
        let packed = Git::reading(repository).args(pack).input(objects.join("\n") + "\n");
        packed.write_to(file).map(drop).map_err(|error| explain_gap(repository, error))
    }
}

fn parse(record: &[u8]) -> Option<(u32, &str, String, PathBuf)> {
    let (head, path) = record.split_at(memchr::memchr(b'\t', record)?);
    let mut fields = str::from_utf8(head).ok()?.split(' ');
    let mode = u32::from_str_radix(fields.next()?, 8).ok()?;
    Some((mode, fields.next()?, fields.next()?.to_owned(), to_path(&path[1..])))
}

fn blobs(repository: &Path, objects: &[String]) -> Result<Vec<Vec<u8>>> {
    if objects.is_empty() {
        return Ok(Vec::new());
    }
    let batch = Git::reading(repository).args(["cat-file", "--batch=%(objectsize)"]);
    let output = batch.input(objects.join("\n")).run()?;
    let mut rest = &output[..];
    let mut contents = Vec::new();
    while let Some(end) = memchr::memchr(b'\n', rest) {
        let head = lossy(&rest[..end]);
        let size: usize = head.parse().with_context(|| format!("git: {head}"))?;
        contents.push(rest.get(end + 1..end + 1 + size).context("git stopped early")?.to_vec());
        rest = rest.get(end + size + 2..).unwrap_or_default();
    }
    Ok(contents)
}

fn lfs_hash(pointer: &[u8]) -> Option<&str> {
    let rest = str::from_utf8(pointer).ok()?.strip_prefix(LFS_POINTER)?;
    let hash = rest.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    (hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(hash)
}

fn lfs_storage(repository: &Path) -> Result<PathBuf> {
    let chosen =
        Git::reading(repository).args(["config", "--default=lfs", "lfs.storage"]).path()?;
    Ok(common_folder(repository)?.join(chosen))
}

/// In a partial clone, the likely cause of a failed read is an object that was never fetched.
fn explain_gap(repository: &Path, error: anyhow::Error) -> anyhow::Error {
    let partial = ["config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"];
    if error.is::<Problem>() || Git::reading(repository).args(partial).run().is_err() {
        return error;
    }
    let shown = repository.display();
    Problem::input(format!("{shown} is a partial clone, and lacks files of a task's commit"))
        .help("clone it in full, or with git 2.36 run `git fetch --refetch --no-filter` there; loopgauge never writes to it")
        .into()
}
