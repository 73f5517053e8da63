//! The file that holds prices: `catalog/prices.json`, or its update in the user's data folder.

use anyhow::Result;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::others::OtherModel;
use crate::experiment::arm::Provider;
use crate::provider::prices::Prices;

const SOURCE: &str = "genai-prices, by Pydantic Services Inc. and its contributors (MIT)";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedPrices {
    pub id: String,
    pub provider: Provider,
    pub aliases: Vec<String>,
    pub context_window: Option<u64>,
    /// From oldest to newest.
    pub prices: Vec<Prices>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PriceList {
    pub as_of: Date,
    pub models: Vec<ListedPrices>,
    #[serde(default)]
    pub others: Vec<OtherModel>,
}

impl PriceList {
    pub fn built_in() -> Self {
        serde_json::from_str(include_str!("../../../catalog/prices.json"))
            .expect("valid built-in data")
    }

    /// Takes from an older list the models, and the modes of models, that this one leaves out.
    pub fn fill_from(&mut self, older: Self) {
        for old in older.others {
            if self.others.iter().all(|new| new.id != old.id) {
                self.others.push(old);
            }
        }
        for old in older.models {
            let same = |new: &&mut ListedPrices| new.provider == old.provider && new.id == old.id;
            let Some(new) = self.models.iter_mut().find(same) else {
                self.models.push(old);
                continue;
            };
            if let (Some(new), Some(old)) = (new.prices.last_mut(), old.prices.last())
                && new.modes.is_empty()
            {
                new.modes = old.restated(new.standard.rates).modes;
            }
        }
    }

    /// One model a line, so that a change of prices reads well as a diff.
    pub fn to_json(&self) -> Result<String> {
        fn lines(models: &[impl Serialize]) -> Result<String> {
            let lines: Result<Vec<_>, _> = models.iter().map(serde_json::to_string).collect();
            Ok(lines?.join(",\n"))
        }
        Ok(format!(
            "{{\"asOf\":\"{}\",\"source\":\"{SOURCE}\",\"models\":[\n{}\n],\"others\":[\n{}\n]}}\n",
            self.as_of,
            lines(&self.models)?,
            lines(&self.others)?
        ))
    }
}
