//! Tasks as users write them, and how they become self-contained.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::files::{MOST_BYTES, read_bytes, read_text};
use super::section::{or_default, section};
use crate::experiment::patch::Patch;
use crate::experiment::problem::Problem;
use crate::experiment::task::{HiddenFile, Task};
use crate::system::git::Checkout;

pub const MOST_TASKS: usize = 20_000;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Sample {
    pub id: String,
    pub prompt: String,
    /// The commit to start from. Without it, the reference's parent, or else `HEAD`.
    pub base: Option<String>,
    /// The commit that solved it. Its tests become hidden tests.
    pub reference: Option<String>,
    /// A folder that is laid over the tree for grading.
    pub hidden_files: Option<PathBuf>,
    /// Run only for grading. Exit 0 means done.
    pub check: Option<String>,
    pub class: Option<String>,
    /// From 0 to 1. It stands in when nothing measures the requirements.
    pub requirement_score: Option<f64>,
    /// What similarity is measured against, instead of the teacher's patch.
    pub baseline_patch_path: Option<PathBuf>,
    /// By this, mining knows a task's change again after a rebase.
    pub change: Option<String>,
    /// Mining's doubts about the prompt, for whoever reads it.
    #[serde(default, deserialize_with = "or_default")]
    pub flags: Vec<String>,
}

section!(MinedTasks {
    version: Option<u32> = None,
    tasks: Vec<Sample> = Vec::new(),
});

pub fn check_samples(samples: &[Sample]) -> Result<(), Problem> {
    if samples.len() > MOST_TASKS {
        return Err(Problem::input(format!(
            "there are {} tasks; the limit is {MOST_TASKS}",
            samples.len()
        )));
    }
    let mut ids = HashSet::new();
    for Sample { id, prompt, requirement_score, .. } in samples {
        let fault = if id.trim().is_empty() {
            "has an empty id"
        } else if !ids.insert(id) {
            "appears twice: each task needs an id of its own"
        } else if prompt.trim().is_empty() {
            "has an empty prompt"
        } else if requirement_score.is_some_and(|score| !(0.0..=1.0).contains(&score)) {
            "has a requirementScore that is not from 0 to 1"
        } else {
            continue;
        };
        return Err(Problem::input(format!("task `{id}` {fault}")));
    }
    Ok(())
}

pub fn no_tasks() -> Problem {
    Problem::input("the project has no tasks")
        .help("run `loopgauge tasks mine`, or write some under task.samples in loop.yaml")
}

impl Sample {
    pub fn base_name(&self) -> String {
        let parent = self.reference.as_ref().map(|reference| format!("{reference}^"));
        self.base.clone().or(parent).unwrap_or_else(|| "HEAD".into())
    }

    /// Whether it names a commit by its full hash that the repository doesn't have, or no longer.
    pub fn is_stale(&self, checkout: &Checkout) -> bool {
        let is_hash =
            |name: &&String| name.len() >= 40 && name.bytes().all(|it| it.is_ascii_hexdigit());
        let mut hashes = self.reference.iter().chain(&self.base).filter(is_hash);
        hashes.any(|hash| checkout.commit(hash).is_err())
    }

    /// `commit` turns a revision into a hash, and `locate` a path of the user's into a full one.
    pub fn resolve(
        &self,
        commit: &dyn Fn(&str) -> Result<String>,
        class: &str,
        locate: &dyn Fn(&Path) -> PathBuf,
    ) -> Result<Task> {
        let resolve = || -> Result<Task> {
            let reference = self.reference.as_deref().map(commit).transpose()?;
            let base = commit(&self.base_name())?;
            let hidden_files =
                self.hidden_files.as_ref().map(|folder| hidden_files(&locate(folder)));
            let baseline_patch =
                self.baseline_patch_path.as_ref().map(|path| read_text(&locate(path)));
            Ok(Task {
                reference,
                hidden_files: hidden_files.transpose()?.unwrap_or_default(),
                check: self.check.clone().filter(|check| !check.trim().is_empty()),
                class: self.class.as_deref().unwrap_or(class).to_owned(),
                requirement_score: self.requirement_score.unwrap_or(1.0),
                baseline_patch: baseline_patch.transpose()?.map(Patch),
                flagged: !self.flags.is_empty(),
                ..Task::new(self.id.as_str(), &self.prompt, &base)
            })
        };
        resolve().map_err(|error| match error.downcast::<Problem>() {
            Ok(problem) => {
                Problem { message: format!("task `{}`: {}", self.id, problem.message), ..problem }
                    .into()
            }
            Err(error) => error.context(format!("task `{}`", self.id)),
        })
    }
}

fn hidden_files(folder: &Path) -> Result<Vec<HiddenFile>, Problem> {
    let refuse = |why: &str| Problem::input(format!("hiddenFiles {} {why}", folder.display()));
    if !folder.is_dir() {
        return Err(refuse("is not a folder")
            .help("its files are laid over the project's root, so mirror their paths in it"));
    }
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true).sort_by_file_name(Ord::cmp);
    let (mut files, mut bytes) = (Vec::new(), 0);
    for entry in walk.build() {
        let unreadable = |error: ignore::Error| refuse(&format!("can't be read: {error}"));
        let entry = entry.map_err(unreadable)?;
        let metadata = entry.metadata().map_err(unreadable)?;
        if !metadata.is_file() {
            continue;
        }
        bytes += metadata.len();
        if bytes > MOST_BYTES {
            return Err(refuse(&format!("is over the limit of {} MB", MOST_BYTES >> 20)));
        }
        let path = entry.path().strip_prefix(folder).ok().and_then(Path::to_str);
        files.push(HiddenFile {
            path: path.ok_or_else(|| refuse("has a file whose name is not UTF-8"))?.to_owned(),
            content: read_bytes(entry.path())?,
            executable: metadata.permissions().mode() & 0o100 != 0,
        });
    }
    if files.is_empty() { Err(refuse("holds no file")) } else { Ok(files) }
}
