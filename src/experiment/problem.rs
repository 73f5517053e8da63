//! An error that says what is wrong and what to do about it.

use serde::{Deserialize, Serialize};

/// Travels inside `anyhow::Error`. Any other error is a failure with no advice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub blame: Blame,
    pub message: String,
    pub help: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Blame {
    /// Wrong usage, configuration or input.
    Input,
    /// The work itself failed.
    Failure,
}

impl Problem {
    pub fn input(message: impl Into<String>) -> Self {
        Self { blame: Blame::Input, message: message.into(), help: None }
    }

    pub fn failure(message: impl Into<String>) -> Self {
        Self { blame: Blame::Failure, message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// An error in words, for those who read it later.
pub fn with_help(error: &anyhow::Error) -> String {
    match error.downcast_ref::<Problem>().and_then(|problem| problem.help.as_ref()) {
        Some(help) => format!("{error:#} ({help})"),
        None => format!("{error:#}"),
    }
}
