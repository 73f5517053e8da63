//! Which files are literate artifacts, and their stable ids.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::experiment::problem::Problem;
use crate::transcript::repository::split_worktree;

const USUAL: [&str; 5] = [
    "*.{md,mdx,markdown,mdc,rst,adoc}",
    "{README,CHANGELOG,CONTRIBUTING,NOTES,TODO,PLAN}{,.txt}",
    ".cursorrules",
    "**/{doc,docs,plans}/**/*.txt",
    "llms.txt",
];

#[derive(Clone, Debug)]
pub struct Literate(GlobSet);

impl Literate {
    /// No globs means the usual ones. One without a slash matches a name in any folder.
    pub fn new(globs: &[String]) -> Result<Self, Problem> {
        let given = globs.iter().map(String::as_str);
        let mut set = GlobSetBuilder::new();
        let wrong = |error| Problem::input(format!("a glob for literate files is wrong: {error}"));
        for glob in given.chain(USUAL.into_iter().filter(|_| globs.is_empty())) {
            let rooted = if glob.contains('/') { glob.to_owned() } else { format!("**/{glob}") };
            let mut glob = GlobBuilder::new(rooted.trim_start_matches("./"));
            glob.literal_separator(true).case_insensitive(true).empty_alternates(true);
            set.add(glob.build().map_err(wrong)?);
        }
        set.build().map(Self).map_err(wrong)
    }

    pub fn holds(&self, id: &str) -> bool {
        self.0.is_match(id)
    }
}

/// Where a session's paths start from, and the top of its repository.
#[derive(Clone, Debug, Default)]
pub struct SessionPaths {
    pub folder: PathBuf,
    pub top: PathBuf,
}

impl SessionPaths {
    /// The path from the repository's top. A file outside it keeps its whole path.
    pub fn id(&self, path: &str) -> String {
        let mut whole = PathBuf::new();
        let start = if path.starts_with('~') { Path::new("") } else { &self.folder };
        for part in start.join(path).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if whole.pop() => {}
                part => whole.push(part),
            }
        }
        if let Some((_, within)) = split_worktree(&whole.to_string_lossy()) {
            return within.to_owned();
        }
        whole.strip_prefix(&self.top).unwrap_or(&whole).to_string_lossy().into_owned()
    }
}
