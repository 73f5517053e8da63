//! Jobs in processes of their own, which outlive whoever started them.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;
use tokio::process::Command;

use super::control::{self, JobRow};
use crate::experiment::id::{JobId, random_id};
use crate::experiment::money::Usd;
use crate::experiment::problem::Problem;
use crate::project::files::replace;
use crate::project::open::Project;
use crate::project::store::jobs::JobStatus;
use crate::runtime::environment::Environment;
use crate::system::output::clip;

const LOOK_AGAIN: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct StartOptions {
    /// A job's id or the start of it, or `Some(None)` for the latest job.
    pub resume: Option<Option<String>>,
    pub budget: Option<Usd>,
    pub seed: Option<u64>,
    pub allow_dirty: bool,
}

pub struct Started {
    pub job: JobRow,
    pub warnings: Vec<String>,
}

/// Returns once the job is stored. Its budget is never above that of `loop.yaml`.
pub async fn start(
    project: &Project,
    request: &StartOptions,
    environment: &Environment,
) -> Result<Started> {
    let most = project.config.optimization.budget_usd;
    if let Some(asked) = request.budget.filter(|asked| *asked > most) {
        return Err(Problem::input(format!("{asked} is above the budget in loop.yaml, {most}"))
            .help("only the project's owner should raise optimization.budgetUsd")
            .into());
    } else if request.budget == Some(Usd::ZERO) {
        return Err(Problem::input("a budget has to be above $0").into());
    }
    let resumed = request.resume.as_ref().map(|job| control::find(&project.state, job.as_deref()));
    let resumed = resumed.transpose()?;
    if let Some(job) = resumed.as_ref().filter(|job| job.status == JobStatus::Running) {
        return Err(Problem::input(format!("job {} is still running", job.job_id)).into());
    }
    let budget = request.budget.or(resumed.as_ref().map(|job| job.budget_usd)).unwrap_or(most);
    let id = resumed.as_ref().map_or_else(random_id, |job| job.job_id.clone());
    let (note, log) = files(environment, &id);
    replace(&note, project.config_path.as_os_str().as_bytes())?;

    let mut command = Command::new(std::env::current_exe()?);
    command.args(["optimize", "--yes", "--config"]).arg(&project.config_path);
    command.args([if resumed.is_some() { "--resume" } else { "--id" }, id.as_str()]);
    command.arg(format!("--budget={}", budget.min(most).dollars()));
    command.args(request.seed.map(|seed| format!("--seed={seed}")));
    command.args(request.allow_dirty.then_some("--allow-dirty"));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
    // A group of its own, so that what ends the caller's doesn't end it.
    let mut process = command.process_group(0).spawn()?;
    loop {
        let exit = tokio::time::timeout(LOOK_AGAIN, process.wait()).await.ok().transpose()?;
        let job = control::find(&project.state, Some(id.as_str())).ok();
        match (job, exit) {
            (_, Some(exit)) if !exit.success() => return Err(last_words(&log).into()),
            (Some(job), _) if job.status == JobStatus::Running || exit.is_some() => {
                return Ok(Started { job, warnings: warnings(&log) });
            }
            (_, Some(_)) => return Err(last_words(&log).into()),
            (_, None) => {}
        }
    }
}

/// The `loop.yaml` of the one job started here whose id starts with `prefix`.
pub fn config_of(prefix: &str, environment: &Environment) -> Option<PathBuf> {
    let (note, _) = files(environment, &started_id(prefix, environment)?);
    Some(std::ffi::OsStr::from_bytes(&fs::read(note).ok()?).into())
}

/// Why a job that was started here is not stored: one whose tasks can't be checked is removed.
pub fn why_gone(prefix: &str, environment: &Environment) -> Option<Problem> {
    let (_, log) = files(environment, &started_id(prefix, environment)?);
    error_in(&log)
}

fn started_id(prefix: &str, environment: &Environment) -> Option<JobId> {
    let names = fs::read_dir(folder(environment)).ok()?.flatten().map(|entry| entry.file_name());
    let mut ids = names.filter_map(|name| Some(name.to_str()?.strip_suffix(".config")?.to_owned()));
    let mut next = || ids.find(|id| id.starts_with(&prefix.to_lowercase()));
    next().filter(|_| next().is_none()).map(Into::into)
}

fn folder(environment: &Environment) -> PathBuf {
    environment.data_folder.join("jobs")
}

/// The note of its `loop.yaml`, and what it wrote to stderr.
fn files(environment: &Environment, id: &JobId) -> (PathBuf, PathBuf) {
    let folder = folder(environment);
    (folder.join(format!("{id}.config")), folder.join(format!("{id}.log")))
}

fn error_in(log: &Path) -> Option<Problem> {
    let said = fs::read_to_string(log).ok()?;
    let lines = said.lines().skip_while(|line| !line.starts_with("error: "));
    let error = lines.collect::<Vec<_>>().join("\n");
    Some(Problem::failure(clip(error.strip_prefix("error: ")?, 4_000)))
}

fn last_words(log: &Path) -> Problem {
    error_in(log).unwrap_or(Problem::failure(format!("the job ended: see {}", log.display())))
}

fn warnings(log: &Path) -> Vec<String> {
    let said = fs::read_to_string(log).unwrap_or_default().replace("\n ", " ");
    let warnings = said.lines().filter_map(|line| line.strip_prefix("warning: "));
    warnings.map(|words| words.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}
