//! One provider's prices as a project pays them.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, ListPrice, Model};
use crate::experiment::arm::Provider;
use crate::experiment::bill::{Bill, Usage};
use crate::experiment::money::Usd;

/// What a project says about prices.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PriceTerms {
    pub prices: BTreeMap<String, ListPrice>,
    /// A gateway's names, each with the model that it stands for.
    pub aliases: BTreeMap<String, String>,
    pub multiplier: Option<f64>,
}

/// Frozen into each job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PriceBook {
    pub provider: Provider,
    pub as_of: Date,
}

impl PriceBook {
    pub fn new(_catalog: &Catalog, _provider: Provider, _terms: &PriceTerms) -> Result<Self> {
        todo!()
    }

    /// The model behind any of its names. The error tells an unpriced one from another provider's.
    pub fn model(&self, _name: &str) -> Result<&Model> {
        todo!()
    }

    pub fn cost(&self, _model: &str, _usage: &Usage) -> Option<Usd> {
        todo!()
    }

    /// Each of an attempt's bills at these prices, the first as if the cache were cold.
    pub fn compared_costs(&self, _bills: &[Bill]) -> Vec<Usd> {
        todo!()
    }
}
