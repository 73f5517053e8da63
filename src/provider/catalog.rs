//! Models and their prices, as of a date.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::experiment::arm::Provider;
use crate::experiment::money::Usd;

/// The prices that `loop.yaml` can state, per million tokens and per tool call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListPrice {
    pub input_per_million_usd: Usd,
    pub output_per_million_usd: Usd,
    pub cache_read_per_million_usd: Option<Usd>,
    pub cache_write_per_million_usd: Option<Usd>,
    pub tools: BTreeMap<String, Usd>,
    /// The model whose prices these are, where this one's are not known.
    pub assumed_from: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub id: String,
    pub provider: Provider,
    pub aliases: Vec<String>,
    pub rank: Option<f64>,
    pub context_window: u64,
    pub output_limit: u64,
    /// From least to most.
    pub efforts: Vec<String>,
}

impl Model {
    pub fn list_price(&self) -> ListPrice {
        todo!()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Catalog {
    pub as_of: Date,
    pub models: Vec<Model>,
}

impl Catalog {
    /// The newer of the built-in catalog and the one in the user's data folder.
    pub fn load(_data_folder: &Path) -> Result<Self> {
        todo!()
    }

    /// Reads published prices, from a file or URL or their usual place, into the data folder.
    pub async fn update(_data_folder: &Path, _from: Option<&str>, _today: Date) -> Result<Self> {
        todo!()
    }

    pub fn staleness_warning(&self, _today: Date) -> Option<String> {
        todo!()
    }

    /// The model that a user means by `typed`, which may be an agent's short name. With it come
    /// its predecessor's prices, if the catalog has none of its own.
    pub fn interpret(
        &self,
        _provider: Provider,
        _typed: &str,
    ) -> Result<(String, Option<ListPrice>)> {
        todo!()
    }
}
