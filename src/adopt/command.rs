//! Works out the edit of the settings file, and then makes it and logs it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::edit::Format;
use super::layers::{CLAUDE_FILE, CODEX_FILE, Layers};
use super::policy::{needs_another_login, not_carried, overruled, settings};
use super::undo::{self, Edits, Undo};
use crate::experiment::arm::{AgentKind, Arm};
use crate::experiment::id::{JobId, PolicyId};
use crate::experiment::problem::Problem;
use crate::experiment::secrets::masked;
use crate::experiment::text::lossy;
use crate::project::files::{read_bytes, replace};
use crate::project::plan::Plan;
use crate::project::state::StateFolder;
use crate::project::store::connection::Store;
use crate::project::store::jobs::{Job, no_job};
use crate::report::{build, stored};
use crate::search::space::TEACHER;
use crate::search::verdict::Verdict;
use crate::transcript::places::Places;
use crate::trial::agent::adoption_settings;
use crate::weave::logs::{Adoption, Prediction};
use crate::weave::records::logs;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SettingsChange {
    pub synthetic: bool,
    pub job_id: String,
    pub policy: String,
    /// `None` for an undo.
    pub verdict: Option<Verdict>,
    pub predicted: Option<Prediction>,
    /// From the project's root.
    pub file: String,
    /// Empty if the file needs no change.
    pub diff: String,
    /// False for a dry run.
    pub written: bool,
    /// What of the policy no setting can hold.
    pub not_carried: Vec<String>,
    /// What keeps the file from taking effect on this machine.
    pub overruled: Vec<String>,
    /// The keys that an undo leaves, since they were changed after the adoption.
    pub kept: Vec<String>,
}

/// A change that has been worked out, and not yet made.
pub struct Proposal {
    pub change: SettingsChange,
    state: StateFolder,
    file: SettingsFile,
    /// `None` removes the file.
    after: Option<String>,
    action: Action,
}

enum Action {
    Adopt(Adoption, Undo),
    Undo(Undo),
}

struct SettingsFile {
    name: String,
    /// With links followed.
    path: PathBuf,
    format: Format,
    text: Option<String>,
}

impl SettingsFile {
    fn open(root: &Path, name: &str) -> Result<Self> {
        let named = root.join(name);
        let existing = named.ancestors().find(|it| it.symlink_metadata().is_ok()).unwrap_or(root);
        let real = existing.canonicalize().ok();
        let root = root.canonicalize()?;
        let real = real.filter(|real| real.starts_with(&root)).ok_or_else(|| {
            Problem::input(format!("{name} is behind a link that leaves the project"))
                .help("merge the settings in .loopgauge/generated/ by hand")
        })?;
        let path = if existing == named { real } else { named.clone() };
        let format = Format::of(&named);
        let bytes = path.exists().then(|| read_bytes(&path)).transpose()?;
        let broken = |why: &str| {
            let comments = if format == Format::Json {
                ". JSON has no comments or trailing commas"
            } else {
                ""
            };
            Problem::input(format!("{name} is broken, so nothing was changed: {why}"))
                .help(format!("mend it, since the agent can't read it either{comments}"))
        };
        let text =
            bytes.map(String::from_utf8).transpose().map_err(|_| broken("it is not UTF-8"))?;
        format.parse(text.as_deref().unwrap_or_default()).map_err(|why| broken(&why))?;
        Ok(Self { name: name.to_owned(), path, format, text })
    }

    fn diff(&self, after: Option<&str>) -> Result<String> {
        let [old, new] = [self.text.as_deref(), after].map(|it| it.unwrap_or_default().as_bytes());
        let name = Some(Path::new(&self.name));
        let mut options = git2::DiffOptions::new();
        // The lines around an edit may hold a secret that we can't recognise.
        let mut patch =
            git2::Patch::from_buffers(old, name, new, name, Some(options.context_lines(0)))?;
        let diff = lossy(&patch.to_buf()?).into_owned();
        Ok(masked(diff.find("--- ").map_or("", |start| &diff[start..])))
    }

    fn cannot_edit(&self, key: &str) -> Problem {
        Problem::input(format!("`{key}` can't be edited in {}, so nothing was changed", self.name))
            .help("edit it by hand")
    }
}

fn root(state: &StateFolder) -> &Path {
    state.path().parent().unwrap_or(Path::new("."))
}

/// The arm of the best direct policy, if there is one to adopt.
fn chosen<'a>(job: &Job, plan: &'a Plan) -> Result<&'a Arm, Problem> {
    let refuse =
        |why: &str| Problem::input(format!("job {:.8} {why}, so nothing was changed", job.id));
    let conclusion = job.conclusion.as_ref().ok_or_else(|| {
        refuse("has not finished").help("`loopgauge optimize --resume` goes on with it")
    })?;
    if conclusion.verdict == Verdict::KeepTeacher {
        return Err(refuse(
            "has the verdict keep-teacher: it found nothing better than your setup",
        )
        .help("`loopgauge report` says what came nearest"));
    }
    let index = conclusion.best_direct.steps[0].arm;
    let (arm, teacher) = (&plan.arms[index], &plan.arms[TEACHER]);
    if index == TEACHER {
        return Err(refuse("saves only with several steps, which no setting can hold")
            .help("`loopgauge run` works by that policy"));
    }
    if needs_another_login((arm.agent, arm.provider), (teacher.agent, teacher.provider)) {
        return Err(refuse(&format!(
            "chose a model of {}, which needs another login",
            arm.provider
        ))
        .help("see .loopgauge/generated/instructions.md"));
    }
    Ok(arm)
}

pub fn adoption(state: &StateFolder, job: Option<&str>, places: &Places) -> Result<Proposal> {
    let store = Store::existing(state)?.ok_or_else(no_job)?;
    let job = store.job(job)?;
    let plan = store.plan(&job.id)?;
    let arm = chosen(&job, &plan)?;
    let fragment = adoption_settings(arm)
        .filter(|_| matches!(arm.agent, AgentKind::ClaudeCode | AgentKind::Codex));
    let fragment = fragment.ok_or_else(|| {
        Problem::input(format!("job {:.8} ran the {} agent, and only Claude Code's and Codex's settings can be adopted", job.id, arm.agent))
            .help(format!("run your agent as `{}`; .loopgauge/generated/instructions.md has the steps", arm.id()))
    })?;
    let name = if arm.agent == AgentKind::Codex { CODEX_FILE } else { CLAUDE_FILE };
    let file = SettingsFile::open(root(state), name)?;
    let mut after = file.text.clone().unwrap_or_default();
    let parse = |text: &str| file.format.parse(text).map_err(Problem::failure);
    let fragment = parse(&fragment.text)?;
    let settings = settings(&fragment, &parse(&after)?);
    let edits =
        Edits::make(file.format, &mut after, &settings).map_err(|key| file.cannot_edit(&key))?;

    let report = build::report(&stored::facts(&store, &job)?);
    let policy = report.best_direct.clone();
    let predicted = report.prediction(&policy);
    let mut not_carried = not_carried(arm, &fragment);
    if report.selected != policy {
        not_carried.push(format!(
            "The job selected {}, whose steps only `loopgauge run` can take.",
            report.selected
        ));
    }
    if arm.agent != plan.arms[TEACHER].agent {
        not_carried.push(format!("It runs in {}, so start that agent from now on.", arm.agent));
    }
    let change = SettingsChange {
        synthetic: plan.synthetic,
        verdict: Some(report.verdict),
        predicted,
        not_carried,
        overruled: overruled(arm, &settings, &Layers::read(arm.agent, root(state), places)),
        ..described(&job.id, &policy, &file, Some(&after))?
    };
    let undo = Undo {
        policy: policy.clone(),
        job_id: job.id.clone(),
        file: name.to_owned(),
        made_file: file.text.is_none(),
        made_folder: file.path.parent().is_some_and(|folder| !folder.exists()),
        edits,
    };
    let adoption = Adoption { policy, job_id: job.id, models: vec![arm.model.clone()], predicted };
    let action = Action::Adopt(adoption, undo);
    Ok(Proposal { change, state: state.clone(), file, after: Some(after), action })
}

/// Of the latest adoption that was made in this checkout.
pub fn undoing(state: &StateFolder) -> Result<Proposal> {
    let undo = undo::stored(state)?.pop().ok_or_else(|| {
        Problem::input("there is no adoption to undo in this checkout")
            .help("git undoes one that was made elsewhere")
    })?;
    let file = SettingsFile::open(root(state), &undo.file)?;
    let mut after = file.text.clone();
    let kept = after.as_mut().map(|text| undo.edits.take_back(file.format, text)).transpose();
    let kept = kept.map_err(|key| file.cannot_edit(&key))?.unwrap_or_default();
    let after = after.filter(|text| !(undo.made_file && text.is_empty()));
    let change = described(&undo.job_id, &undo.policy, &file, after.as_deref())?;
    let change = SettingsChange { kept, ..change };
    Ok(Proposal { change, state: state.clone(), file, after, action: Action::Undo(undo) })
}

fn described(
    job: &JobId,
    policy: &PolicyId,
    file: &SettingsFile,
    after: Option<&str>,
) -> Result<SettingsChange> {
    Ok(SettingsChange {
        job_id: job.to_string(),
        policy: policy.to_string(),
        file: file.name.clone(),
        diff: file.diff(after)?,
        ..SettingsChange::default()
    })
}

impl Proposal {
    pub fn make(self) -> Result<SettingsChange> {
        let Self { change, state, file, after, action } = self;
        // The question may have waited for a long time.
        if SettingsFile::open(root(&state), &file.name)?.text != file.text {
            return Err(Problem::failure(format!(
                "{} has just been edited, so nothing was changed",
                file.name
            ))
            .into());
        }
        let written = after != file.text;
        let mut undos = undo::stored(&state)?;
        match action {
            Action::Adopt(..) if !written => {}
            Action::Adopt(adoption, undo) => {
                // First, so that whatever is written can be undone.
                undos.push(undo);
                undo::store(&state, &undos)?;
                write(&file.path, after.as_deref())?;
                logs::note_adoption(&state, adoption, None, None)?;
            }
            Action::Undo(undo) => {
                if written {
                    write(&file.path, after.as_deref())?;
                }
                if let Some(folder) = file.path.parent().filter(|_| undo.made_folder) {
                    // It stays unless it is empty.
                    _ = fs::remove_dir(folder);
                }
                undos.pop();
                undo::store(&state, &undos)?;
                logs::note_undoing(&state, undo.policy)?;
            }
        }
        Ok(SettingsChange { written, ..change })
    }
}

/// The file keeps its permissions.
fn write(path: &Path, text: Option<&str>) -> Result<()> {
    let Some(text) = text else {
        return fs::remove_file(path).with_context(|| format!("can't remove {}", path.display()));
    };
    let before = fs::metadata(path).ok();
    replace(path, text)?;
    Ok(before.map_or(Ok(()), |before| fs::set_permissions(path, before.permissions()))?)
}
