//! Turns an arm into a run of its agent, and the run into an account.

pub mod adapter;
pub mod api;
mod built_in;
mod claude_code;
mod codex;
mod described;
pub mod description;
pub mod identity;
mod launching;
pub mod program;
mod settings;
pub mod updates;

use anyhow::Result;

use crate::experiment::arm::{AgentKind, Arm};
use adapter::{AgentResult, Assignment};

/// An error is a fault of this machine, not of the model.
pub async fn run(assignment: &Assignment<'_>) -> Result<AgentResult> {
    match &assignment.program.description {
        Some(description) => described::run(assignment, description).await,
        None => built_in::run(assignment).await,
    }
}

/// A part of an agent's own settings file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingsFragment {
    /// `settings.json` or `config.toml`.
    pub file_name: &'static str,
    pub text: String,
}

/// The settings that make the arm's CLI run as the arm does. `None` for agents that have none.
/// A prompt or context variant is not a setting: it belongs in the instruction file. Nor is a list
/// of tools, since everyday work may need the others.
pub fn adoption_settings(arm: &Arm) -> Option<SettingsFragment> {
    let (file_name, text) = match arm.agent {
        AgentKind::ClaudeCode => ("settings.json", claude_code::adoption(arm)),
        AgentKind::Codex => ("config.toml", codex::adoption(arm)),
        _ => return None,
    };
    Some(SettingsFragment { file_name, text })
}
