//! A trial runner on a repository, with a meter and a mock whose replies make the agent act.

use std::path::PathBuf;

use anyhow::Result;
use loopgauge::internals::experiment::arm::{AgentKind, Arm, Provider};
use loopgauge::internals::experiment::attempt::Ending;
use loopgauge::internals::experiment::grade::{Baseline, Grade, QualityWeights};
use loopgauge::internals::experiment::id::random_id;
use loopgauge::internals::experiment::money::Usd;
use loopgauge::internals::experiment::problem::Problem;
use loopgauge::internals::experiment::task::Task;
use loopgauge::internals::system::access_policy::Backend;
use loopgauge::internals::system::confinement::Confinement;
use loopgauge::internals::system::git::Checkout;
use loopgauge::internals::trial::order::{
    Access, AgentSetup, Commands, Grading, Order, Outcome, TrialConfig,
};
use loopgauge::internals::trial::runner::{AgentIdentity, TrialRunner};
use loopgauge::internals::trial::sandbox::env::Host;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::provider::fixtures::MeterFixture as Metered;
use crate::support::mock::{Format, Mock, Reply, Seen, agent_program};
use crate::support::repo::Repo;

pub const WEIGHTS: QualityWeights = QualityWeights {
    functional: 60.0,
    requirements: 20.0,
    regression: 10.0,
    static_analysis: 10.0,
};
/// What follows this in a prompt is a script for the agent to run.
const RUN: &str = "RUN:";

/// The mock's part: have the prompt's script run, and then repeat what it printed.
pub fn obey(seen: &Seen) -> Reply {
    match (seen.prompt.rsplit_once(RUN), &seen.last_result) {
        (Some((_, script)), None) => Reply::shell(script),
        (_, result) => {
            let result = serde_json::from_str(result.as_deref().unwrap_or("{}"));
            let result: serde_json::Value = result.unwrap();
            let output =
                [&result["content"], &result["output"]].into_iter().find(|it| !it.is_null());
            Reply::text(
                &output.map_or("Done.".into(), |it| it.as_str().map_or(it.to_string(), Into::into)),
            )
        }
    }
}

pub struct Plan {
    pub root: PathBuf,
    pub trial_config: TrialConfig,
    pub host: Host,
    pub mock: Mock,
    temp: TempDir,
}

impl Plan {
    /// Confined where this machine can confine, with the mock's own `command` agent.
    pub async fn new(repo: &Repo) -> Self {
        let temp = tempfile::tempdir().unwrap();
        let host = Host { temp: temp.path().into(), ..Host::current(true).await };
        let command = vec![agent_program().to_str().unwrap().to_owned()];
        let trial_config = TrialConfig {
            commands: Commands { timeout_ms: 120_000, ..Commands::default() },
            agent: AgentSetup {
                kind: AgentKind::Command,
                command,
                settings: None,
                timeout_ms: 120_000,
                own_description: None,
            },
            other_agents: Vec::new(),
            access: Access { confine: host.confinement.backend.is_some(), ..Access::default() },
            left_out: vec!["loop.yaml".into(), ".loopgauge".into()],
            today: None,
        };
        Self { root: repo.path.clone(), trial_config, host, mock: Mock::start(obey), temp }
    }

    pub fn with(mut self, change: impl FnOnce(&mut TrialConfig)) -> Self {
        change(&mut self.trial_config);
        self
    }

    pub fn testing(self, line: &str) -> Self {
        self.with(|trial_config| trial_config.commands.test = Some(line.into()))
    }

    pub fn setting_up(self, line: &str) -> Self {
        self.with(|trial_config| trial_config.commands.setup = Some(line.into()))
    }

    pub fn variable(mut self, name: &str, value: impl Into<std::ffi::OsString>) -> Self {
        self.host.variables.insert(name.into(), value.into());
        self
    }

    pub fn confined(mut self, confinement: &Confinement) -> Self {
        self.trial_config.access.confine = confinement.backend.is_some();
        self.host.confinement = confinement.clone();
        self
    }

    pub async fn try_open(self) -> Result<Lab> {
        let (checkout, cancel) = (Checkout::discover(&self.root)?, CancellationToken::new());
        let runner =
            TrialRunner::open_on(self.host, &checkout, &self.trial_config, cancel.clone()).await?;
        let (format, provider) = match self.trial_config.agent.kind {
            AgentKind::Codex => (Format::Responses, Provider::OpenAi),
            _ => (Format::Messages, Provider::Anthropic),
        };
        let metered = Metered::new(format, self.mock).await;
        let arm = Arm::plain(self.trial_config.agent.kind, provider, metered.model);
        Ok(Lab { base: checkout.commit("HEAD")?, runner, metered, arm, cancel, temp: self.temp })
    }

    pub async fn open(self) -> Lab {
        self.try_open().await.unwrap()
    }
}

pub struct Lab {
    pub runner: TrialRunner,
    pub metered: Metered,
    pub arm: Arm,
    pub base: String,
    pub cancel: CancellationToken,
    /// Where the sandboxes are.
    pub temp: TempDir,
}

impl Lab {
    pub async fn of(repo: &Repo) -> Self {
        Plan::new(repo).await.open().await
    }

    pub fn task(&self) -> Task {
        Task::new("task", "Do it.", &self.base)
    }

    pub fn order(&self, task: &Task, script: &str) -> Order {
        let (task, arm, prompt) = (task.clone(), self.arm.clone(), format!("{RUN}{script}"));
        Order { id: random_id(), task, arm, prompt, cap: Usd::nearest(50.0), parent: None }
    }

    pub async fn carry_out(&self, order: &Order) -> Outcome {
        let identity = AgentIdentity { version: "1".into(), setup: String::new() };
        self.runner.attempt(&self.metered.meter, &identity, order).await
    }

    /// An attempt on the last commit, in which the agent runs `script`.
    pub async fn attempt(&self, script: &str) -> Outcome {
        self.finish(&self.order(&self.task(), script)).await
    }

    pub async fn finish(&self, order: &Order) -> Outcome {
        let outcome = self.carry_out(order).await;
        assert_eq!(outcome.attempt.ending, Ending::Finished, "{}", outcome.log);
        outcome
    }

    /// What `script` prints when the agent runs it.
    pub async fn sees(&self, script: &str) -> String {
        said(&self.attempt(script).await).to_owned()
    }

    /// The baseline of a task that has no flaw.
    pub async fn sound(&self, task: &Task) -> Baseline {
        let baseline = self.runner.baseline(task).await.unwrap();
        assert_eq!(baseline.flaw, None);
        baseline
    }

    pub async fn grading(&self, task: &Task, baseline: &Baseline, script: &str) -> Grading {
        let outcome = self.finish(&self.order(task, script)).await;
        self.runner.grade(task, baseline, &outcome.patch, Some(said(&outcome))).await.unwrap()
    }

    /// Asserts that each of the scripts, and only those marked so, solves the task.
    pub async fn assert_verdicts(&self, task: &Task, scripts: &[(bool, &str)]) {
        let baseline = self.sound(task).await;
        for (solves, script) in scripts {
            let grading = self.grading(task, &baseline, script).await;
            assert_eq!(succeeds(&grading.grade), *solves, "{script}\n{grading:#?}\n{baseline:#?}");
        }
    }
}

pub fn said(outcome: &Outcome) -> &str {
    outcome.attempt.final_message.as_deref().unwrap_or_default()
}

pub fn succeeds(grade: &Grade) -> bool {
    grade.success(&Ending::Finished)
}

pub fn changed_paths(outcome: &Outcome) -> Vec<String> {
    outcome.patch.files().into_iter().map(|file| file.path).collect()
}

#[track_caller]
pub fn problem<T>(result: Result<T>) -> Problem {
    result.err().expect("an error").downcast().unwrap()
}

/// Each means that this machine has.
pub async fn confinements() -> Vec<Confinement> {
    let (first, second) =
        (Confinement::by(Backend::Namespaces), Confinement::by(Backend::Landlock));
    [first.await, second.await, Confinement::by(Backend::Seatbelt).await]
        .into_iter()
        .flatten()
        .collect()
}

/// Those, and none.
pub async fn confinements_and_none() -> Vec<Confinement> {
    [confinements().await, vec![Confinement::none("the test says so")]].concat()
}
