//! The real Claude Code, headless.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::adapter::{AgentResult, Assignment, ClaimedEnding};
use crate::experiment::arm::Arm;
use crate::experiment::attempt::Limit;
use crate::experiment::money::Usd;
use crate::experiment::problem::Problem;
use crate::trial::sandbox::env::KEYS;

/// The tools that would ask before each use. Naming Glob or Grep would add them to the agent's own.
const ASKING_TOOLS: [&str; 8] =
    ["Bash", "Edit", "Write", "NotebookEdit", "Read", "Skill", "Monitor", "Workflow"];
const WEB_TOOLS: [&str; 2] = ["WebFetch", "WebSearch"];
/// Settings that fetch or choose a login.
const LOGIN_SETTINGS: [&str; 5] = [
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "forceLoginMethod",
    "forceLoginOrgUUID",
];
/// Each of these would send requests past the meter.
const OTHER_CLOUDS: [&str; 7] = [
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_GATEWAY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
];

pub async fn run(assignment: &Assignment<'_>) -> Result<AgentResult> {
    let arm = &assignment.order.arm;
    let team = team_settings(assignment.program.settings.as_deref())?;
    assignment.write_in_home(".claude/settings.json", &team)?;
    // A project's settings beat the environment, and only `--settings` beats those.
    let pinned = pinned_settings(assignment).to_string();
    let pinned = assignment.write_in_home(".claude/pinned.json", &pinned)?;
    let web = WEB_TOOLS.iter().filter(|_| assignment.network_access);
    let allowed: Vec<_> = ASKING_TOOLS.iter().chain(web).copied().collect();
    let mut launch = assignment
        .launch()
        .args(["-p", "--output-format", "stream-json", "--verbose", "--model", &arm.model])
        .args(["--permission-mode", "dontAsk", "--allowedTools", &allowed.join(",")])
        .args(["--settings".into(), pinned])
        .env("CLAUDE_CONFIG_DIR", assignment.shell.layout.home().join(".claude"))
        .env("CLAUDE_CODE_TMPDIR", assignment.shell.layout.temp())
        .env("ANTHROPIC_BASE_URL", assignment.pass.base_url())
        .env("ANTHROPIC_API_KEY", assignment.pass.key())
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        // Some versions turn tool search off behind a base URL, which inflates every request.
        .env("ENABLE_TOOL_SEARCH", "true");
    if let Some(effort) = &arm.effort {
        launch = launch.args(["--effort", effort]);
    }
    if let Some(tools) = &arm.tools {
        launch = launch.args(["--tools", &tools.tools.join(",")]);
    }
    let finished = assignment.shell.run(&launch).await?;
    Ok(with_result(AgentResult::of(&finished), &finished.stdout))
}

fn pinned_settings(assignment: &Assignment) -> Value {
    let mut env: Map<_, _> =
        KEYS.iter().chain(&OTHER_CLOUDS).map(|&name| (name.to_owned(), json!(""))).collect();
    env.insert("ANTHROPIC_BASE_URL".into(), json!(assignment.pass.base_url()));
    env.insert("ANTHROPIC_API_KEY".into(), json!(assignment.pass.key()));
    if let Some(effort) = &assignment.order.arm.effort {
        env.insert("CLAUDE_CODE_EFFORT_LEVEL".into(), json!(effort));
    }
    let mut settings = json!({ "env": env, "apiKeyHelper": "" });
    if assignment.confined {
        settings["sandbox"] = json!({ "enabled": false });
    }
    settings
}

/// `agent.settings` without its keys and logins.
pub fn team_settings(text: Option<&str>) -> Result<String> {
    let mut settings: Map<String, Value> =
        serde_json::from_str(text.unwrap_or("{}")).map_err(|error| {
            Problem::input(format!("agent.settings is not a JSON object: {error}"))
                .help("for Claude Code, it names a settings.json")
        })?;
    settings.retain(|name, _| !LOGIN_SETTINGS.contains(&name.as_str()));
    if let Some(Value::Object(env)) = settings.get_mut("env") {
        env.retain(|name, _| !KEYS.contains(&name.as_str()));
    }
    Ok(Value::Object(settings).to_string())
}

/// The last row of the stream.
#[derive(Deserialize)]
struct ResultRow {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    subtype: String,
    /// After an API error this is set, although the subtype says `success`.
    #[serde(default)]
    is_error: bool,
    result: Option<String>,
    total_cost_usd: Option<f64>,
}

fn with_result(mut account: AgentResult, stream: &str) -> AgentResult {
    let mut rows = stream.lines().rev().filter_map(|line| serde_json::from_str(line).ok());
    let Some(row) = rows.find(|row: &ResultRow| row.kind == "result") else {
        if account.claim == ClaimedEnding::Finished {
            account.claim = ClaimedEnding::Failed("Claude Code printed no result".into());
        }
        return account;
    };
    account.reported_cost = row.total_cost_usd.and_then(Usd::from_dollars);
    let said = row.result.unwrap_or_default();
    account.claim = match (row.subtype.as_str(), row.is_error) {
        ("error_max_turns", _) => ClaimedEnding::OverLimit(Limit::Context),
        ("error_max_budget_usd", _) => ClaimedEnding::OverLimit(Limit::Cost),
        (_, true)
            if said.contains("Prompt is too long") || said.contains("output token maximum") =>
        {
            ClaimedEnding::OverLimit(Limit::Context)
        }
        (subtype, true) if said.is_empty() => ClaimedEnding::Failed(subtype.to_owned()),
        (_, true) => ClaimedEnding::Failed(said),
        (_, false) => {
            account.final_message = Some(said).filter(|said| !said.is_empty());
            ClaimedEnding::Finished
        }
    };
    account
}

pub fn adoption(arm: &Arm) -> String {
    let mut settings = json!({ "model": arm.model });
    match arm.effort.as_deref() {
        // `effortLevel` doesn't take this one.
        Some("max") => settings["env"] = json!({ "CLAUDE_CODE_EFFORT_LEVEL": "max" }),
        Some(effort) => {
            settings["effortLevel"] = json!(effort);
            // In a user's own settings, the newer models heed only this.
            settings["modelSettings"] = json!({ &arm.model: { "effortLevel": effort } });
        }
        None => {}
    }
    format!("{settings:#}\n")
}
