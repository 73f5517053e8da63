//! Anthropic's count of a text's tokens. It is free, so it passes no meter.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::endpoint::{Endpoint, PlainRequest};
use super::wire::error_message;

const TIMEOUT: Duration = Duration::from_secs(30);
const TRIES: u32 = 4;
const LONGEST_WAIT_SECONDS: u64 = 60;

#[derive(Deserialize)]
struct Count {
    input_tokens: u32,
}

/// Of `text` as one message, so with the few tokens that frame it.
pub async fn count_tokens(endpoint: &Endpoint, model: &str, text: &str) -> Result<u64> {
    let body = json!({"model": model, "messages": [{"role": "user", "content": text}]});
    let (route, body) = ("messages/count_tokens".into(), body.to_string().into());
    let plain = PlainRequest { method: Method::POST, route, body, ..PlainRequest::default() };
    let lost = |error| anyhow!(endpoint.explain(error));
    let mut tries = 0;
    loop {
        let request =
            endpoint.request(plain.clone()).await?.header(CONTENT_TYPE, "application/json");
        let request = request.header("anthropic-version", "2023-06-01").timeout(TIMEOUT);
        let response = request.send().await.map_err(lost)?;
        let status = response.status();
        tries += 1;
        if status.is_success() {
            return Ok(response.json::<Count>().await.map_err(lost)?.input_tokens.into());
        } else if tries == TRIES || !(status == StatusCode::TOO_MANY_REQUESTS || status == 529) {
            let said = endpoint.scrub(&response.text().await.map_err(lost)?);
            bail!("{status}: {}", error_message(&said));
        }
        let asked =
            response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        tokio::time::sleep(Duration::from_secs(asked.unwrap_or(2).min(LONGEST_WAIT_SECONDS))).await;
    }
}
