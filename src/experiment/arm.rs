//! One way to run the agent.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::id::ArmId;
use super::money::Usd;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Anthropic,
    OpenAi,
}

impl Provider {
    /// The provider's own CLI.
    pub fn usual_agent(self) -> AgentKind {
        match self {
            Self::Anthropic => AgentKind::ClaudeCode,
            Self::OpenAi => AgentKind::Codex,
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AgentKind {
    ClaudeCode,
    Codex,
    Api,
    Command,
}

impl fmt::Display for AgentKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Api => "api",
            Self::Command => "command",
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PromptVariant {
    #[default]
    Plain,
    Verify,
    BudgetAware,
}

impl PromptVariant {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Verify => "verify",
            Self::BudgetAware => "budget-aware",
        }
    }

    /// What the variant adds to a task's own words.
    pub fn instructions(self, cap: Usd) -> Option<String> {
        match self {
            Self::Plain => None,
            Self::Verify => Some(
                "Add a test of your change, and run the project's checks before you finish.".into(),
            ),
            Self::BudgetAware => Some(format!(
                "This task may cost at most {cap}. Take few, targeted steps: read only what you \
                 need, make the smallest change that works, and stop."
            )),
        }
    }

    pub fn render(self, task: &str, cap: Usd) -> String {
        match self.instructions(cap) {
            Some(instructions) => format!("{}\n\n{instructions}", task.trim_end()),
            None => task.to_owned(),
        }
    }
}

/// The only tools that the agent offers to the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolVariant {
    /// Empty for the list that all arms of a project share.
    pub name: String,
    pub tools: Vec<String>,
}

/// A change to the context files, made in the sandbox and never part of a patch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContextVariant {
    pub name: String,
    /// Files and folders, from the project's root.
    pub remove: Vec<String>,
    /// Paths from the project's root, each with its new text.
    pub replace: BTreeMap<String, String>,
    /// Text for the end of the agent's root instruction file.
    pub append: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Arm {
    pub agent: AgentKind,
    pub provider: Provider,
    /// The name that requests carry: a gateway's own, where it has one.
    pub model: String,
    /// `None` leaves the agent's default.
    pub effort: Option<String>,
    pub prompt: PromptVariant,
    /// `None` leaves the agent's own tools.
    pub tools: Option<ToolVariant>,
    pub context: Option<ContextVariant>,
}

impl Arm {
    /// The model as the agent runs it by default.
    pub fn plain(agent: AgentKind, provider: Provider, model: &str) -> Self {
        Self {
            agent,
            provider,
            model: model.to_owned(),
            effort: None,
            prompt: PromptVariant::Plain,
            tools: None,
            context: None,
        }
    }

    /// The model and whatever differs from the defaults, such as `gpt-5.4@low+verify`.
    pub fn id(&self) -> ArmId {
        let mut id = self.model.clone();
        if let Some(effort) = &self.effort {
            id += &format!("@{effort}");
        }
        if self.prompt != PromptVariant::Plain {
            id += &format!("+{}", self.prompt.name());
        }
        if let Some(tools) = self.tools.as_ref().filter(|tools| !tools.name.is_empty()) {
            id += &format!("+tools:{}", tools.name);
        }
        if let Some(context) = &self.context {
            id += &format!("+context:{}", context.name);
        }
        id.into()
    }
}
