//! Runs agents and checks in sandboxes. Its methods may run side by side.

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::order::{AgentSetup, Grading, Order, Outcome, Rig};
use crate::experiment::grade::Baseline;
use crate::experiment::patch::Patch;
use crate::experiment::task::Task;
use crate::provider::meter::Meter;
use crate::system::git::Checkout;

/// Identifies the agent in a reuse key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentIdentity {
    pub version: String,
    /// A digest of its command, the script that this names, and its settings.
    pub setup: String,
}

/// Finds the agent and asks for its version. It spends nothing.
pub async fn identify(_checkout: &Checkout, _agent: &AgentSetup) -> Result<AgentIdentity> {
    todo!()
}

/// Its sandboxes are removed when it is dropped.
pub struct Bench {}

impl Bench {
    /// Also removes the sandboxes of dead jobs. After `cancel`, an attempt ends `cut` and checks
    /// end in an error.
    pub async fn open(
        _checkout: &Checkout,
        _rig: &Rig,
        _cancel: CancellationToken,
    ) -> Result<Self> {
        todo!()
    }

    /// Identifies everything that decides a task's baseline and grades.
    pub fn checks_key(&self, _task: &Task) -> String {
        todo!()
    }

    /// Runs the checks on the untouched base. A failing setup is an input error.
    pub async fn baseline(&self, _task: &Task) -> Result<Baseline> {
        todo!()
    }

    /// Never fails: what goes wrong is in the attempt's ending, beside what it cost.
    pub async fn attempt(&self, _meter: &Meter, _agent: &AgentIdentity, _order: &Order) -> Outcome {
        todo!()
    }

    /// An error is a failure of our own machinery, and never a zero.
    pub async fn grade(
        &self,
        _task: &Task,
        _baseline: &Baseline,
        _patch: &Patch,
        _final_message: Option<&str>,
    ) -> Result<Grading> {
        todo!()
    }
}
