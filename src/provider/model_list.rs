//! The models that a provider says it serves. Asking is free.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;

use super::endpoint::{Endpoint, PlainRequest};
use super::wire::error_message;
use crate::experiment::arm::Wire;
use crate::experiment::problem::Problem;
use crate::system::relay::RELAY;

const MAX_MODEL_PAGES: usize = 100;
const LIST_TIMEOUT: Duration = Duration::from_secs(15);

/// The server has no such route. The clouds and many gateways lack it, and a job can do without.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoModelList(String);

#[derive(Deserialize)]
struct ModelPage {
    data: Vec<ListedModel>,
    #[serde(default)]
    has_more: bool,
}

#[derive(Deserialize)]
struct ListedModel {
    id: String,
}

impl Endpoint {
    pub async fn list_models(&self) -> Result<Vec<String>> {
        if let Some(cloud) = self.cloud() {
            bail!(NoModelList(format!("{} has no list of models", cloud.provider())));
        }
        let mut ids: Vec<String> = Vec::new();
        for _ in 0..MAX_MODEL_PAGES {
            let page = self.model_page(ids.last()).await.map_err(|error| {
                let message = format!("{} didn't list its models: {error}", self.address());
                match error.is::<NoModelList>() {
                    true => anyhow!(NoModelList(message)),
                    false => Problem::failure(message).into(),
                }
            })?;
            let done = !page.has_more || page.data.is_empty();
            ids.extend(page.data.into_iter().map(|model| model.id));
            if done {
                return Ok(ids);
            }
        }
        bail!("the list of models at {} has more than {MAX_MODEL_PAGES} pages", self.address())
    }

    async fn model_page(&self, after: Option<&String>) -> Result<ModelPage> {
        let plain = PlainRequest { route: "models".into(), ..PlainRequest::default() };
        let mut request = self.request(plain).await?;
        if self.wire() == Wire::Anthropic {
            request = request.header("anthropic-version", "2023-06-01").query(&[("limit", 1000)]);
            request = request.query(&[("after_id", after)]);
        }
        let lost = |error| anyhow!(self.explain(error));
        // The meter goes on using this connection.
        let response = RELAY.spawn(request.timeout(LIST_TIMEOUT).send()).await?.map_err(lost)?;
        let status = response.status();
        let body = self.scrub(&response.text().await.map_err(lost)?);
        if matches!(status.as_u16(), 404 | 405 | 501) {
            bail!(NoModelList(status.to_string()));
        } else if !status.is_success() {
            bail!("{status}: {}", error_message(&body));
        }
        Ok(serde_json::from_str(&body)?)
    }
}
