//! The user's repository, which we only ever read.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::command::{Git, common_folder, records, to_path};
use crate::experiment::problem::Problem;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    /// The top of the working tree.
    pub top: PathBuf,
    /// The project's root, from `top`. Empty when they are the same.
    pub prefix: PathBuf,
}

impl Checkout {
    pub fn discover(project_root: &Path) -> Result<Self> {
        let shown = project_root.display();
        let root = project_root
            .canonicalize()
            .map_err(|error| Problem::input(format!("the project's root {shown}: {error}")))?;
        let top = Git::reading(&root).args(["rev-parse", "--show-toplevel"]).path();
        let top = top.map_err(|error| match error.downcast::<Problem>() {
            Ok(problem) => problem,
            Err(error) if error.to_string().contains("not a git repository") => {
                Problem::input(format!("{shown} is not in a git repository"))
                    .help("run `git init` there, and commit the project")
            }
            Err(error) => Problem::input(format!("can't read the repository at {shown}: {error}")),
        })?;
        let top = top.canonicalize()?;
        Ok(Self { prefix: root.strip_prefix(&top)?.into(), top })
    }

    pub fn project_root(&self) -> PathBuf {
        self.top.components().chain(self.prefix.components()).collect()
    }

    /// The full hash of the commit that `revision` names.
    pub fn commit(&self, revision: &str) -> Result<String> {
        let name = format!("{revision}^{{commit}}");
        let found = self.git().args(["rev-parse", "--verify", "--end-of-options", &name]).line();
        found.map_err(|_| self.unknown(revision).into())
    }

    /// The same for many revisions, in one run of git. Those that name no commit are left out.
    pub fn commits(&self, revisions: BTreeSet<String>) -> Result<HashMap<String, String>> {
        let revisions: Vec<_> =
            revisions.into_iter().filter(|it| !it.contains(char::is_whitespace)).collect();
        let asked: String =
            revisions.iter().map(|revision| format!("{revision}^{{commit}}\n")).collect();
        let answers =
            self.git().args(["cat-file", "--batch-check=%(objectname)"]).input(asked).line()?;
        let found = revisions.into_iter().zip(answers.lines()).filter(|(_, it)| !it.contains(' '));
        Ok(found.map(|(revision, hash)| (revision, hash.to_owned())).collect())
    }

    pub fn committed_at(&self, commit: &str) -> Result<Timestamp> {
        let seconds = self.git().args(["rev-list", "-1", "--timestamp", commit, "--"]).line()?;
        Ok(Timestamp::from_second(seconds.split(' ').next().unwrap_or_default().parse()?)?)
    }

    /// The latest of a commit and its first parents that changed a file which the globs match.
    /// They start at the project's root.
    pub fn last_change(&self, commit: &str, globs: &[String]) -> Option<String> {
        self.last_changes(commit, globs, 1).pop()
    }

    /// Up to `most` of them, the latest first.
    pub fn last_changes(&self, commit: &str, globs: &[String], most: usize) -> Vec<String> {
        let patterns = globs.iter().map(|glob| format!(":(glob){glob}"));
        let latest = ["rev-list", &format!("-{most}"), "--first-parent", commit, "--"];
        let found = Git::reading(&self.project_root()).args(latest).args(patterns).line();
        found.unwrap_or_default().lines().map(String::from).collect()
    }

    /// The nearest tag that the commit descends from, preferring one that looks like a version.
    pub fn version_tag(&self, commit: &str) -> Option<String> {
        ["*[0-9].[0-9]*", "*"].into_iter().find_map(|pattern| {
            let describe = ["describe", "--tags", "--abbrev=0", "--match", pattern, commit];
            self.git().args(describe).line().ok()
        })
    }

    /// The latest of `HEAD`'s first parents that had been committed by then.
    pub fn commit_at(&self, time: Timestamp) -> Option<String> {
        let until = format!("--min-age={}", time.as_second());
        let found =
            self.git().args(["rev-list", "-1", "--first-parent", &until, "HEAD", "--"]).line();
        found.ok().filter(|hash| !hash.is_empty())
    }

    fn unknown(&self, revision: &str) -> Problem {
        let top = self.top.display();
        let shallow = self.git().args(["rev-parse", "--is-shallow-repository"]).line();
        if revision == "HEAD" {
            Problem::input(format!("the repository at {top} has no commit yet"))
                .help("commit the project first: agents start from a commit")
        } else if shallow.is_ok_and(|answer| answer == "true") {
            Problem::input(format!("{revision} names no commit in the shallow clone at {top}"))
                .help("run `git fetch --unshallow` to get the whole history")
        } else {
            Problem::input(format!("{revision} names no commit in {top}"))
                .help("check the name with `git show`, or fetch it")
        }
    }

    /// Changed and untracked files, from `top`.
    pub fn dirty_paths(&self) -> Result<Vec<PathBuf>> {
        // Git LFS stores each file that it is asked to compare.
        let scratch = tempfile::tempdir()?;
        let storage = format!("lfs.storage={}", scratch.path().display());
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
        let output = self.git().args(["-c", &storage]).args(status).run()?;
        Ok(records(&output).filter_map(|record| record.get(3..)).map(to_path).collect())
    }

    /// Every folder that holds this repository's files or history.
    pub fn folders(&self) -> Result<Vec<PathBuf>> {
        let worktrees = self.git().args(["worktree", "list", "--porcelain"]).run()?;
        let lines = worktrees.split(|&byte| byte == b'\n');
        let worktrees = lines.filter_map(|line| line.strip_prefix(b"worktree ")).map(to_path);
        Ok(worktrees.chain([self.top.clone(), common_folder(&self.top)?]).collect())
    }

    fn git(&self) -> Git {
        Git::reading(&self.top)
    }
}
