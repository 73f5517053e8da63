//! `attempts/ID/`: what is too large for the database, in files that people can open.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::files::replace;
use super::state::StateFolder;
use crate::experiment::attempt::Timing;
use crate::experiment::id::AttemptId;
use crate::experiment::patch::Patch;
use crate::transcript::neutral::Transcript;
use crate::trial::order::{Grading, Outcome};

/// An empty file, which the attempts of releases that redacted nothing lack.
const REDACTED: &str = "redacted";

pub struct AttemptFiles(PathBuf);

impl AttemptFiles {
    pub fn of(state: &StateFolder, attempt: &AttemptId) -> Self {
        Self(state.attempt(attempt))
    }

    pub fn write_outcome(&self, outcome: &Outcome) -> Result<()> {
        replace(&self.0.join(REDACTED), "")?;
        replace(&self.0.join("patch.diff"), &outcome.patch.0)?;
        replace(&self.0.join("transcript.json"), serde_json::to_vec(&outcome.transcript)?)?;
        replace(&self.0.join("agent.log"), &outcome.log)?;
        if !outcome.coordination_log.is_empty() {
            replace(&self.0.join("coordination.log"), &outcome.coordination_log)?;
        }
        replace(&self.0.join("timings.jsonl"), json_lines(&outcome.timings)?)
    }

    /// A later grading adds its output. The timings and the handoff note stay the first one's.
    pub fn write_grading(&self, checks_key: &str, grading: &Grading) -> Result<()> {
        replace(&self.0.join(output_name("visible", checks_key)), &grading.visible_output)?;
        replace(&self.0.join(output_name("hidden", checks_key)), &grading.hidden_output)?;
        if self.0.join("handoff.json").exists() {
            return Ok(());
        }
        let timings =
            self.read("timings.jsonl").unwrap_or_default() + &json_lines(&grading.timings)?;
        replace(&self.0.join("timings.jsonl"), timings)?;
        replace(&self.0.join("handoff.json"), serde_json::to_vec_pretty(&grading.handoff)?)
    }

    /// False once a user has cleared the folder out.
    pub fn has_patch(&self) -> bool {
        self.0.join("patch.diff").exists()
    }

    /// Whether it may hold the values of `sandbox.env`.
    pub fn predates_redaction(&self) -> bool {
        self.has_patch() && !self.0.join(REDACTED).exists()
    }

    pub fn patch(&self) -> Result<Patch> {
        self.read("patch.diff").map(Patch)
    }

    pub fn visible_output(&self, checks_key: &str) -> Result<String> {
        self.read(&output_name("visible", checks_key))
    }

    pub fn hidden_output(&self, checks_key: &str) -> Result<String> {
        self.read(&output_name("hidden", checks_key))
    }

    pub fn transcript(&self) -> Result<Transcript> {
        Ok(serde_json::from_str(&self.read("transcript.json")?)?)
    }

    pub fn coordination_log(&self) -> String {
        self.read("coordination.log").unwrap_or_default()
    }

    pub fn handoff(&self) -> Result<String> {
        self.read("handoff.json")
    }

    fn read(&self, name: &str) -> Result<String> {
        let path = self.0.join(name);
        fs::read_to_string(&path).with_context(|| format!("can't read {}", path.display()))
    }
}

fn output_name(checks: &str, checks_key: &str) -> String {
    format!("{checks}-checks-{checks_key:.12}.log")
}

fn json_lines(timings: &[Timing]) -> Result<String> {
    timings.iter().map(|timing| Ok(serde_json::to_string(timing)? + "\n")).collect()
}
