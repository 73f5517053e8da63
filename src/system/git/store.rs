//! A private repository beside a sandbox's tree, out of its programs' reach. All our own git work
//! on that tree goes through it, so whatever they do to the tree's `.git` is never read.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, bail};

use super::checkout::Checkout;
use super::command::{Git, common_folder, records, to_path};
use super::listing::{TreeEntry, TreeListing};
use crate::experiment::patch::Patch;
use crate::experiment::text::lossy;
use crate::system::files;

/// What tools leave behind, and many people ignore only in their global git configuration.
const LITTER: &str = "__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n.DS_Store\n";
/// An index with no sizes or times, so that git never takes a file for unchanged without reading it.
const PLAIN_INDEX: &str = "plain-index";
const START_MESSAGE: &str = "Start";

pub struct ObjectStore {
    folder: PathBuf,
    tree: PathBuf,
    format: String,
    /// The one commit that it holds.
    commit: String,
}

impl ObjectStore {
    pub fn create(folder: PathBuf, tree: PathBuf, checkout: &Checkout) -> Result<Self> {
        let format =
            Git::reading(&checkout.top).args(["rev-parse", "--show-object-format"]).line()?;
        let store = Self { folder, tree, format, commit: String::new() };
        fs::create_dir_all(store.folder.join("info"))?;
        store.init(&store.folder, &["--bare"])?;
        let excluded = fs::read(common_folder(&checkout.top)?.join("info/exclude"));
        let excluded = [LITTER.as_bytes(), &excluded.unwrap_or_default()].concat();
        fs::write(store.folder.join("info/exclude"), excluded)?;
        Ok(store)
    }

    fn init(&self, folder: &Path, options: &[&str]) -> Result<()> {
        let init = ["init", "-q", "--template=", "--object-format", &self.format];
        Git::private(folder).args(init).args(options).run().map(drop)
    }

    fn git(&self) -> Git {
        Git::private(&self.tree).env("GIT_DIR", &self.folder).env("GIT_WORK_TREE", &self.tree)
    }

    /// Replaces all that it holds with the listing, and writes the files that differ to the tree.
    /// The tree gets a `.git` with the same single commit.
    pub fn check_out(&mut self, listing: &TreeListing) -> Result<()> {
        let objects = self.folder.join("objects");
        files::remove(&objects)?;
        fs::create_dir_all(objects.join("pack"))?;
        let files: Vec<_> = listing.files.iter().collect();
        let fresh = self.folder.join(PLAIN_INDEX);
        files::remove(&fresh)?;
        let git = || self.git().env("GIT_INDEX_FILE", &fresh);
        import(git, listing, &files, &objects, true)?;
        let tree = git().args(["write-tree"]).line()?;
        self.commit = git().args(["commit-tree", "-m", START_MESSAGE, &tree]).line()?;
        self.git().args(["read-tree", "-u", "--reset", &self.commit]).run()?;
        for submodule in &listing.absent_submodules {
            fs::create_dir(files::Folder(self.tree.clone()).clear(submodule)?)?;
        }
        self.publish()
    }

    fn publish(&self) -> Result<()> {
        let public = self.tree.join(".git");
        files::remove(&public)?;
        self.init(&self.tree, &[])?;
        for part in ["objects", "info", "index"] {
            files::copy(&self.folder.join(part), &public.join(part))?;
        }
        Ok(fs::write(public.join("HEAD"), format!("{}\n", self.commit))?)
    }

    /// Writes these files anew, as the commit has them.
    pub fn restore(&self, paths: &[&Path]) -> Result<()> {
        write_out(self.git(), paths)
    }

    /// Those of the untracked `paths` that the tree's ignore rules match.
    pub fn ignored(&self, paths: &[&Path]) -> Result<BTreeSet<PathBuf>> {
        if paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        // The prefix keeps a leading colon from being read as a pathspec's magic.
        let output = self
            .git()
            .args(["check-ignore", "--no-index", "-z", "--stdin"])
            .paths(paths.iter().map(|path| Path::new(".").join(path)))
            .output(Stdio::piped())?;
        if !matches!(output.status.code(), Some(0 | 1)) {
            bail!("git: {}", lossy(&output.stderr).trim());
        }
        Ok(records(&output.stdout).filter_map(|path| path.get(2..)).map(to_path).collect())
    }

    pub fn draft(&self) -> Result<DraftCommit<'_>> {
        let scratch = tempfile::tempdir_in(&self.folder)?;
        fs::create_dir_all(scratch.path().join("objects/pack"))?;
        fs::create_dir(scratch.path().join("objects/info"))?;
        fs::write(scratch.path().join("objects/info/alternates"), "../../objects\n")?;
        fs::copy(self.folder.join(PLAIN_INDEX), scratch.path().join("index"))?;
        Ok(DraftCommit { store: self, scratch })
    }
}

/// A change to the store's commit. Its objects are gone when it is dropped.
pub struct DraftCommit<'a> {
    store: &'a ObjectStore,
    scratch: tempfile::TempDir,
}

impl DraftCommit<'_> {
    fn git(&self) -> Git {
        let scratch = self.scratch.path();
        let git = self.store.git().env("GIT_INDEX_FILE", scratch.join("index"));
        git.env("GIT_OBJECT_DIRECTORY", scratch.join("objects")).args(["-c", "index.skipHash=true"])
    }

    pub fn remove(&self, paths: &[PathBuf]) -> Result<()> {
        if !paths.is_empty() {
            self.git()
                .args(["update-index", "--force-remove", "-z", "--stdin"])
                .paths(paths)
                .run()?;
        }
        Ok(())
    }

    /// Takes these files from the tree.
    pub fn add(&self, paths: &[PathBuf]) -> Result<()> {
        let update = ["update-index", "--add", "--replace", "-z", "--stdin"];
        self.git().args(["-c", "core.safecrlf=false"]).args(update).paths(paths).run().map(drop)
    }

    /// Writes these files of another commit to the tree.
    pub fn write_from(
        &self,
        listing: &TreeListing,
        files: &[(&PathBuf, &TreeEntry)],
    ) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        import(|| self.git(), listing, files, &self.scratch.path().join("objects"), false)?;
        write_out(self.git(), &files.iter().map(|(path, _)| path).collect::<Vec<_>>())
    }

    pub fn apply(&self, patch: &Patch) -> Result<()> {
        let apply = self.git().args(["apply", "--cached", "--whitespace=nowarn"]);
        apply.input(patch.0.as_bytes()).run().map(drop)
    }

    /// Makes the tree's files match the draft, wherever that differs from the commit.
    pub fn write_out(&self) -> Result<()> {
        let names = ["diff-index", "--cached", "-z", "--name-status", &self.store.commit];
        let output = self.git().args(names).run()?;
        let fields: Vec<_> = records(&output).collect();
        let tree = files::Folder(self.store.tree.clone());
        let mut present = Vec::new();
        for pair in fields.chunks_exact(2) {
            let path = to_path(pair[1]);
            if pair[0] == b"D" { tree.prune(&path)? } else { present.push(path) }
        }
        write_out(self.git(), &present)
    }

    /// `None` if it is longer than `limit` bytes.
    pub fn patch(&self, limit: u64) -> Result<Option<Patch>> {
        let Some(text) = self.diff("* !diff\n", limit)? else { return Ok(None) };
        let text = match String::from_utf8(text) {
            Ok(text) => return Ok(Some(Patch(text))),
            Err(error) => error.into_bytes(),
        };
        let Some(binary) = self.diff("* -diff\n", u64::MAX)? else { return Ok(None) };
        let readable = |(text, binary)| str::from_utf8(text).or_else(|_| str::from_utf8(binary));
        let sections = sections(&text).into_iter().zip(sections(&binary)).map(readable);
        Ok(Some(Patch(sections.collect::<Result<_, _>>()?)))
    }

    /// `attributes` overrule the tree's own, which could make text unreadable or binaries text.
    fn diff(&self, attributes: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let overrule = self.store.folder.join("info/attributes");
        let mut file = tempfile::tempfile_in(self.scratch.path())?;
        let diff = ["diff-index", "--cached", "-p", "--binary", "-M", &self.store.commit];
        fs::write(&overrule, attributes)?;
        let written = self.git().args(diff).write_to(file.try_clone()?);
        fs::remove_file(overrule)?;
        written?;
        if file.metadata()?.len() > limit {
            return Ok(None);
        }
        let mut text = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut text))?;
        Ok(Some(text))
    }
}

/// Makes `paths` part of the one commit in `tree`. Only for a `.git` that no agent has touched.
pub fn amend_start(tree: &Path, paths: &[&PathBuf]) -> Result<()> {
    let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
    Git::private(tree).args(update).paths(paths).run()?;
    let amend = ["commit", "-q", "--amend", "--allow-empty", "-m", START_MESSAGE];
    Git::private(tree).args(amend).run()?;
    let tags = Git::private(tree).args(["tag"]).line()?;
    tags.lines().try_for_each(|name| tag_start(tree, name))
}

/// Gives the one commit in `tree` a version, for `git describe`.
pub fn tag_start(tree: &Path, name: &str) -> Result<()> {
    let tag = ["tag", "--force", "-m", START_MESSAGE, "--end-of-options", name];
    Git::private(tree).args(tag).run().map(drop)
}

/// Copies the files' objects from the user's repositories, and enters them in an index.
pub(super) fn import(
    git: impl Fn() -> Git,
    listing: &TreeListing,
    files: &[(&PathBuf, &TreeEntry)],
    objects: &Path,
    with_trees: bool,
) -> Result<()> {
    for (source, (_, trees)) in listing.sources.iter().enumerate() {
        let entries = files.iter().map(|(_, entry)| entry);
        let blobs = entries.filter(|entry| entry.source == source && entry.large.is_none());
        let wanted = trees.iter().filter(|_| with_trees).chain(blobs.map(|entry| &entry.object));
        let wanted: Vec<_> = wanted.map(String::as_str).collect();
        if !wanted.is_empty() {
            let pack = objects.join(format!("pack/pack-{source}.pack"));
            listing.pack(source, &wanted, File::create(&pack)?)?;
            git().args(["index-pack"]).args([pack]).run()?;
        }
    }
    let large: Vec<_> = files.iter().filter_map(|(_, entry)| entry.large.as_ref()).collect();
    let mut hashes = String::new();
    for some in large.chunks(200) {
        hashes += &(git().args(["hash-object", "-w", "--no-filters"]).args(some).line()? + "\n");
    }
    let mut hashes = hashes.lines();
    let mut rows = Vec::new();
    for (path, entry) in files {
        let object = entry.large.as_ref().and_then(|_| hashes.next()).unwrap_or(&entry.object);
        rows.extend(format!("{:o} {object}\t", entry.mode).bytes());
        rows.extend(path.as_os_str().as_bytes().iter().chain(b"\0"));
    }
    git().args(["update-index", "--add", "--replace", "-z", "--index-info"]).input(rows).run()?;
    Ok(())
}

fn write_out(git: Git, paths: &[impl AsRef<Path>]) -> Result<()> {
    if !paths.is_empty() {
        git.args(["checkout-index", "-f", "-z", "--stdin"]).paths(paths).run()?;
    }
    Ok(())
}

/// A diff's part for each file.
fn sections(diff: &[u8]) -> Vec<&[u8]> {
    let starts = memchr::memmem::find_iter(diff, b"\ndiff --git ").map(|newline| newline + 1);
    let bounds: Vec<_> = [0].into_iter().chain(starts).chain([diff.len()]).collect();
    bounds.windows(2).map(|pair| &diff[pair[0]..pair[1]]).collect()
}
