//! The demo's provider: it speaks Anthropic Messages on loopback, and follows `demo/mistakes.yaml`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::provider::endpoint::Keys;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Mistakes {
    wrong: Vec<String>,
    broken: Vec<String>,
}

type Script = Arc<BTreeMap<String, Mistakes>>;

pub struct ScriptedProvider {
    url: String,
    server: JoinHandle<std::io::Result<()>>,
}

impl ScriptedProvider {
    pub async fn start() -> Result<Self> {
        let script: Script =
            Arc::new(serde_saphyr::from_str(include_str!("../../../demo/mistakes.yaml"))?);
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let routes = Router::new().route("/v1/messages", post(reply)).with_state(script);
        Ok(Self { url, server: tokio::spawn(axum::serve(listener, routes).into_future()) })
    }
}

impl Drop for ScriptedProvider {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Keys for ScriptedProvider {
    fn get(&self, name: &str) -> Option<String> {
        match name {
            "ANTHROPIC_BASE_URL" => Some(self.url.clone()),
            "ANTHROPIC_API_KEY" => Some("synthetic-key".into()),
            _ => None,
        }
    }
}

/// Reads the file, edits it, and says that it is done.
async fn reply(State(script): State<Script>, Json(request): Json<Value>) -> Json<Value> {
    let (model, messages) = (request["model"].as_str().unwrap_or_default(), &request["messages"]);
    let opening = &messages[0]["content"];
    let prompt: Vec<&str> = opening
        .as_str()
        .or(opening[0]["text"].as_str())
        .unwrap_or_default()
        .split_whitespace()
        .collect();
    let (name, factor) =
        (prompt.get(1).copied().unwrap_or_default(), prompt.last().copied().unwrap_or_default());
    let effort = request["output_config"]["effort"].as_str().unwrap_or("high");
    let arm = format!("{model}@{effort}");
    let made = |mistakes: fn(&Mistakes) -> &Vec<String>| {
        script.get(&arm).is_some_and(|all| mistakes(all).iter().any(|task| task == name))
    };
    let operator = if made(|all| &all.wrong) { '+' } else { '*' };
    let end = if made(|all| &all.broken) { "" } else { "; }" };
    let turn = messages.as_array().map_or(0, Vec::len) / 2;
    let call = |tool: &str, input: Value| json!({"type": "tool_use", "id": format!("call_{turn}"), "name": tool, "input": input});
    let content = match turn {
        0 => call("Read", json!({"file_path": "units.sh"})),
        1 => call(
            "Bash",
            json!({"command": format!("echo '{name}() {{ echo $(($1 {operator} {factor})){end}' >> units.sh")}),
        ),
        _ => json!({"type": "text", "text": format!("Added {name} to units.sh.")}),
    };
    // Counts of the size that a real agent has, so that the figures read like real ones.
    let context = 9_000 + 150 * name.len();
    let (read, written) = if turn == 0 { (0, context) } else { (context + 700 * (turn - 1), 700) };
    Json(json!({
        "id": format!("msg_{turn}"), "type": "message", "role": "assistant", "model": model,
        "stop_reason": if content["type"] == "text" { "end_turn" } else { "tool_use" },
        "content": [content],
        "usage": {"input_tokens": 20, "output_tokens": output_tokens(model, effort), "cache_read_input_tokens": read, "cache_creation_input_tokens": written},
    }))
}

/// The small model thinks longer, so its cheaper tokens make no cheaper task.
fn output_tokens(model: &str, effort: &str) -> u64 {
    let of_large = match effort {
        "low" => 450,
        "medium" => 1_500,
        _ => 4_500,
    };
    if model == "demo-small" { 3 * of_large } else { of_large }
}
