//! What a trial is given, and what it gives back.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::handoff::Handoff;
use crate::experiment::arm::{AgentKind, Arm};
use crate::experiment::attempt::{Attempt, Timing};
use crate::experiment::bill::Bill;
use crate::experiment::context::TodaysContext;
use crate::experiment::grade::Grade;
use crate::experiment::id::AttemptId;
use crate::experiment::money::Usd;
use crate::experiment::patch::Patch;
use crate::experiment::task::Task;
use crate::transcript::neutral::Transcript;

/// The project's own commands, each run by `sh` at its root.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Commands {
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    pub lint: Option<String>,
    pub typecheck: Option<String>,
    pub timeout_ms: u64,
    pub test_files: Option<String>,
    pub test_report: Option<String>,
    pub services: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setup_inputs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentSetup {
    pub kind: AgentKind,
    /// Empty for the usual way to start the agent.
    pub command: Vec<String>,
    /// The agent's own settings file. Only its path is stored, since it may hold keys.
    pub settings: Option<PathBuf>,
    pub timeout_ms: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Access {
    pub confine: bool,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub env: Vec<String>,
    pub connect: Vec<u16>,
    pub network: bool,
}

/// All that a project's trials have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrialConfig {
    pub commands: Commands,
    pub agent: AgentSetup,
    pub access: Access,
    /// Our own files, from the top of the checkout: `loop.yaml`, `.loopgauge/`, hidden files and
    /// baseline patches. No sandbox holds them. Those outside the checkout have a full path.
    pub left_out: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub today: Option<TodaysContext>,
}

impl TrialConfig {
    /// Whatever the tasks are.
    pub fn works_like(&self, other: &Self) -> bool {
        (&self.commands, &self.agent, &self.access)
            == (&other.commands, &other.agent, &other.access)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub id: AttemptId,
    pub task: Task,
    pub arm: Arm,
    /// The words that the agent gets.
    pub prompt: String,
    pub cap: Usd,
    /// For a repair: the attempt to go on from, and its patch.
    pub parent: Option<(AttemptId, Patch)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub attempt: Attempt,
    /// Against the base, without the context variant.
    pub patch: Patch,
    pub transcript: Transcript,
    pub bills: Vec<Bill>,
    pub timings: Vec<Timing>,
    /// The head and tail of what the agent wrote to stderr.
    pub log: String,
    /// What it wrote to `LOOPGAUGE_CONTRACT_LOG`.
    #[serde(default)]
    pub coordination_log: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grading {
    pub grade: Grade,
    pub timings: Vec<Timing>,
    /// What the visible checks printed, the failing ones last. An agent may be shown this.
    pub visible_output: String,
    pub hidden_output: String,
    pub handoff: Handoff,
}
