//! The public interface. Whatever is here is kept for ever, so results are opaque documents with
//! the JSON of the matching command, and a few accessors.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::commands::{analyze, run};
use crate::experiment::money::Usd;
use crate::experiment::problem::{Blame, Problem};
use crate::job::{control, optimize};
use crate::provider::endpoint::Keys;
use crate::report::{build, document};
use crate::runtime::environment::Environment;

/// A project with a `loop.yaml`. Its async methods need a Tokio runtime with I/O and time.
pub struct Project(crate::project::open::Project);

/// Serialises as `loopgauge analyze --json` prints it.
#[derive(Debug, Serialize)]
pub struct Analysis(analyze::Analysis);

/// Serialises as `loopgauge report --json` prints it.
#[derive(Debug, Serialize)]
pub struct Report(document::Report);

/// Serialises as `loopgauge run --json` prints it.
#[derive(Debug, Serialize)]
pub struct Run(run::RunReport);

/// What went wrong.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct Error(anyhow::Error);

impl Project {
    /// Reads and checks a `loop.yaml`.
    pub fn open(config: impl AsRef<Path>) -> Result<Self, Error> {
        crate::project::open::Project::open(config.as_ref()).map(Self).map_err(Error)
    }

    /// The candidates and a range of savings. It writes and spends nothing.
    pub async fn analyze(&self, keys: impl Keys + 'static) -> Result<Analysis, Error> {
        let environment = environment(keys)?;
        analyze::analyze(&self.0, None, &environment).await.map(Analysis).map_err(Error)
    }

    /// Runs a new job, which spends at most `budget_usd`, or else the budget in `loop.yaml`. It
    /// reuses the attempts of earlier jobs, interrupted ones too.
    pub async fn optimize(
        &self,
        keys: impl Keys + 'static,
        budget_usd: Option<f64>,
    ) -> Result<Report, Error> {
        let environment = environment(keys)?;
        let job = async {
            let amount = |dollars| {
                Usd::from_dollars(dollars)
                    .ok_or_else(|| Problem::input(format!("{dollars} is no budget")))
            };
            let request = optimize::OptimizeOptions {
                budget: budget_usd.map(amount).transpose()?,
                ..Default::default()
            };
            let ended =
                optimize::prepare(&self.0, &request, &environment).await?.run(&environment).await?;
            ended.failure.map_or(Ok(Report(ended.report)), Err)
        };
        job.await.map_err(Error)
    }

    /// The report of the job whose id starts with `job`, or else of the latest.
    pub fn report(&self, job: Option<&str>) -> Result<Report, Error> {
        control::facts(&self.0.state, job).map(|facts| Report(build::report(&facts))).map_err(Error)
    }

    /// Does new work under the policy that `job`, or else the latest job, selected.
    pub async fn run(
        &self,
        keys: impl Keys + 'static,
        job: Option<&str>,
        prompt: &str,
    ) -> Result<Run, Error> {
        let environment = environment(keys)?;
        let request = run::RunOptions {
            prompt: prompt.to_owned(),
            job: job.map(String::from),
            ..Default::default()
        };
        let prepared = run::prepare(&self.0, &request, &environment).await.map_err(Error)?;
        prepared.run(&environment).await.map(Run).map_err(Error)
    }
}

fn environment(keys: impl Keys + 'static) -> Result<Environment, Error> {
    Environment::new(Arc::new(keys)).map_err(Error)
}

impl Report {
    pub fn job_id(&self) -> &str {
        self.0.job_id.as_str()
    }

    /// The id of the selected policy: the teacher's, if nothing cheaper is safe.
    pub fn selected(&self) -> &str {
        self.0.selected.as_str()
    }

    pub fn spend_usd(&self) -> f64 {
        self.0.spend_usd.dollars()
    }
}

impl Run {
    /// Whether the patch passes the visible checks.
    pub fn success(&self) -> bool {
        self.0.success
    }

    /// A diff that `git apply` takes.
    pub fn patch(&self) -> &str {
        &self.0.patch.0
    }

    pub fn cost_usd(&self) -> f64 {
        self.0.cost_usd.dollars()
    }
}

impl Error {
    /// Whether the configuration or an argument is at fault, rather than the work.
    pub fn is_wrong_input(&self) -> bool {
        self.0.downcast_ref::<Problem>().is_some_and(|problem| problem.blame == Blame::Input)
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.downcast_ref::<Problem>()?.help.as_deref()
    }
}
