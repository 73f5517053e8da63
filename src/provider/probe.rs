//! The smallest request that shows whether a model can be used and billed.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::catalog::Model;
use super::endpoint::client_for;
use super::meter::Pass;
use super::wire::{WireFormat, error_message};
use crate::experiment::bill::{Tokens, Usage};
use crate::experiment::money::Usd;

/// The least that OpenAI takes.
const OUTPUT_LIMIT: u64 = 16;
/// Above the meter's bound of the prompt, also at a cache write's price.
const PROMPT_ALLOWANCE: u64 = 2_000;

pub fn ceiling(model: &Model) -> Usd {
    let tokens = Tokens { input: PROMPT_ALLOWANCE, output: OUTPUT_LIMIT, ..Tokens::default() };
    model.current_prices().cost(&Usage { tokens, ..Usage::default() }).unwrap_or_default()
}

/// Returns the effort that the reply names. Only the Responses format names one.
pub async fn send(
    pass: &Pass,
    format: WireFormat,
    model: &str,
    effort: Option<&str>,
) -> Result<Option<String>> {
    let (route, history, limit, effort_field) = match format {
        WireFormat::Messages => ("v1/messages", "messages", "max_tokens", "output_config"),
        WireFormat::Responses => ("responses", "input", "max_output_tokens", "reasoning"),
        WireFormat::Chat => {
            ("chat/completions", "messages", "max_completion_tokens", "reasoning_effort")
        }
    };
    let said = json!([{"role": "user", "content": "Say OK."}]);
    let mut body = json!({"model": model, history: said, limit: OUTPUT_LIMIT});
    if let Some(effort) = effort {
        body[effort_field] =
            if format == WireFormat::Chat { json!(effort) } else { json!({"effort": effort}) };
    }
    let client = client_for(&pass.base_url().parse()?).build()?;
    let mut request = client.post(format!("{}/{route}", pass.base_url())).bearer_auth(pass.key());
    if format == WireFormat::Messages {
        request = request.header("anthropic-version", "2023-06-01");
    }
    let response = request.json(&body).send().await?;
    if !response.status().is_success() {
        bail!(error_message(&response.text().await?));
    }
    let reply: Value = response.json().await?;
    Ok(reply["reasoning"]["effort"].as_str().map(str::to_owned))
}
