//! Where a provider is reached, and with which key.

use anyhow::Result;

use crate::experiment::arm::Provider;

/// Supplies API keys and gateway settings, by the names of the providers' own variables.
pub trait Keys: Send + Sync {
    /// The value for a name such as `ANTHROPIC_API_KEY` or `OPENAI_BASE_URL`.
    fn get(&self, name: &str) -> Option<String>;
}

#[derive(Clone)]
pub struct Endpoint {}

impl Endpoint {
    pub fn new(_provider: Provider, _keys: &dyn Keys) -> Result<Self> {
        todo!()
    }

    /// The base URL without anything secret, to be shown and stored.
    pub fn address(&self) -> String {
        todo!()
    }

    /// Free.
    pub async fn list_models(&self) -> Result<Vec<String>> {
        todo!()
    }
}
