//! What the agent's loop needs from a wire format.

use std::fmt::Display;

use anyhow::Result;

use super::tools::{Tool, ToolOutput};
use crate::experiment::arm::Arm;
use crate::provider::endpoint::client_for;
use crate::provider::meter::Pass;

pub struct Opening<'a> {
    pub pass: &'a Pass,
    pub arm: &'a Arm,
    pub instructions: &'a str,
    pub prompt: &'a str,
    pub tools: Vec<&'static Tool>,
    pub output_limit: u64,
}

impl Opening<'_> {
    pub fn client(&self) -> Result<reqwest::Client> {
        Ok(client_for(&self.pass.base_url().parse()?).build()?)
    }
}

#[derive(Default)]
pub struct ModelTurn {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub truncated: bool,
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON, if the model wrote it well.
    pub input: String,
}

/// Why no reply came. The meter has already tried again where that could help.
pub struct Refused(pub String);

impl<E: Display> From<E> for Refused {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

pub trait Dialogue: Send {
    /// Sends the conversation so far, and adds the reply to it.
    fn ask(&mut self) -> impl Future<Output = Result<ModelTurn, Refused>> + Send;

    /// Adds the results of the last reply's calls, each with its call's id.
    fn tell(&mut self, results: Vec<(String, ToolOutput)>);
}
