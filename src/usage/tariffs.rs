//! What a call cost at the catalog's API rates of its day.

use std::collections::{BTreeSet, HashMap};
use std::sync::{PoisonError, RwLock};

use jiff::Timestamp;

use crate::experiment::bill::Usage;
use crate::experiment::money::Usd;
use crate::provider::catalog::{Model, find};
use crate::provider::prices::Prices;

pub struct Tariffs {
    models: Vec<Model>,
    /// Matching a name is slow, and transcripts repeat a few names all the time.
    found: RwLock<HashMap<String, Option<usize>>>,
}

impl Tariffs {
    pub fn new(models: Vec<Model>) -> Self {
        Self { models, found: RwLock::default() }
    }

    pub fn model(&self, name: &str) -> Option<&Model> {
        let known = self.found.read().unwrap_or_else(PoisonError::into_inner).get(name).copied();
        let index = known.unwrap_or_else(|| {
            let index = find(&self.models, name);
            self.found.write().unwrap_or_else(PoisonError::into_inner).insert(name.into(), index);
            index
        });
        Some(&self.models[index?])
    }

    pub fn prices(&self, model: &str, at: Option<Timestamp>) -> Option<&Prices> {
        Some(self.model(model)?.prices_at(at.unwrap_or_else(Timestamp::now)))
    }

    pub fn cost(&self, model: &str, at: Option<Timestamp>, usage: &Usage) -> Option<Usd> {
        self.prices(model, at)?.cost(usage)
    }
}

pub fn model_name(model: &str) -> &str {
    if model.is_empty() { "unknown" } else { model }
}

pub fn unpriced_warning(models: &BTreeSet<String>) -> Option<String> {
    let named: Vec<&str> = models.iter().take(5).map(String::as_str).collect();
    let more = if models.len() > named.len() { " and more" } else { "" };
    (!named.is_empty()).then(|| {
        format!(
            "the cost is incomplete: there is no price for {}{more}. `loopgauge catalog update` may have one",
            named.join(", ")
        )
    })
}
