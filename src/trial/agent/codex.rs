//! The real Codex, through `codex exec`.

use anyhow::Result;
use serde::Deserialize;
use toml::{Table, Value};

use super::adapter::{AgentResult, Assignment, ClaimedEnding};
use crate::experiment::arm::Arm;
use crate::experiment::attempt::Limit;
use crate::experiment::problem::Problem;
use crate::trial::sandbox::env::KEYS;

/// Settings that choose where requests go, or may hold a key.
const PROVIDER_SETTINGS: [&str; 4] =
    ["model_provider", "model_providers", "openai_base_url", "forced_login_method"];

pub async fn run(assignment: &Assignment<'_>) -> Result<AgentResult> {
    let mut config = team_settings(assignment.program.settings.as_deref())?;
    merge(&mut config, pinned_settings(assignment));
    assignment.write_in_home(".codex/config.toml", &config.to_string())?;
    let launch = assignment
        .launch()
        .args(["exec", "--json", "-m", &assignment.order.arm.model, "-"])
        .env("CODEX_HOME", assignment.shell.layout.home().join(".codex"))
        .env("OPENAI_API_KEY", assignment.pass.key());
    let finished = assignment.shell.run(&launch).await?;
    let mut account = with_events(AgentResult::of(&finished), &finished.stdout);
    if assignment.order.arm.tools.is_some() {
        account.warnings.push("Codex has no list of tools, so the tool variant did nothing".into());
    }
    Ok(account)
}

fn pinned_settings(assignment: &Assignment) -> Table {
    // Its own sandbox can't start inside ours.
    let sandbox = if assignment.confined { "danger-full-access" } else { "workspace-write" };
    let base_url = assignment.pass.base_url();
    let network = assignment.network_access;
    let mut settings = toml::toml! {
        model_provider = "loopgauge"
        approval_policy = "never"
        sandbox_mode = sandbox
        // A login shell resets `PATH`.
        allow_login_shell = false
        check_for_update_on_startup = false

        [model_providers.loopgauge]
        name = "loopgauge"
        base_url = base_url
        env_key = "OPENAI_API_KEY"
        wire_api = "responses"

        [sandbox_workspace_write]
        network_access = network

        [analytics]
        enabled = false

        [features]
        plugins = false
    };
    if !network {
        // It runs at the provider, where no confinement reaches.
        settings.insert("web_search".into(), "disabled".into());
    }
    merge(&mut settings, arm_settings(&assignment.order.arm));
    settings
}

fn arm_settings(arm: &Arm) -> Table {
    let model = [("model".to_owned(), arm.model.as_str().into())];
    let effort = arm.effort.as_deref().map(|it| ("model_reasoning_effort".to_owned(), it.into()));
    model.into_iter().chain(effort).collect()
}

fn merge(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => merge(base, over),
            (_, value) => _ = base.insert(key, value),
        }
    }
}

/// `agent.settings` without its providers and keys.
pub fn team_settings(text: Option<&str>) -> Result<Table> {
    fn strip(table: &mut Table) {
        table.retain(|key, _| !PROVIDER_SETTINGS.contains(&key) && !KEYS.contains(&key));
        table.iter_mut().filter_map(|(_, value)| value.as_table_mut()).for_each(strip);
    }
    let mut settings = text.unwrap_or_default().parse().map_err(|error: toml::de::Error| {
        Problem::input(format!("agent.settings is not TOML: {}", error.message()))
            .help("for Codex, it names a config.toml")
    })?;
    strip(&mut settings);
    Ok(settings)
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "item.completed")]
    Item { item: Item },
    #[serde(rename = "turn.completed")]
    Completed,
    #[serde(rename = "turn.failed")]
    Failed { error: Failure },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    AgentMessage {
        text: String,
    },
    /// Codex goes on after these.
    Error {
        message: String,
    },
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

fn with_events(mut account: AgentResult, stream: &str) -> AgentResult {
    if account.claim == ClaimedEnding::Finished {
        account.claim = ClaimedEnding::Failed("Codex never completed its turn".into());
    }
    for event in stream.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match event {
            Event::Item { item: Item::AgentMessage { text } } => account.final_message = Some(text),
            Event::Item { item: Item::Error { message } } => {
                account.warnings.push(format!("Codex: {message}"));
            }
            Event::Completed => account.claim = ClaimedEnding::Finished,
            Event::Failed { error } if error.message.contains("context window") => {
                account.claim = ClaimedEnding::OverLimit(Limit::Context);
            }
            Event::Failed { error } => account.claim = ClaimedEnding::Failed(error.message),
        }
    }
    account
}

pub fn adoption(arm: &Arm) -> String {
    arm_settings(arm).to_string()
}
