//! What `codex exec` prints, and the settings that adopt an arm.

use serde::Deserialize;
use serde_json::json;

use super::adapter::{AgentResult, ClaimedEnding};
use super::settings::{file_text, lay_over};
use crate::experiment::arm::Arm;
use crate::experiment::attempt::Limit;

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

pub fn with_events(mut account: AgentResult, stream: &str) -> AgentResult {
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
    let mut settings = json!({ "model": arm.model });
    arm.effort.iter().for_each(|effort| settings["model_reasoning_effort"] = json!(effort));
    arm.settings.iter().for_each(|variant| lay_over(&mut settings, &variant.fragment));
    file_text("config.toml", &settings).expect("a variant that can't be written is refused")
}
