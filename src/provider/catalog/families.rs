//! What price lists don't say: ranks, output limits, efforts and short names.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer, de};

use super::names::ModelFamily;

const RANK_PER_GENERATION: f64 = 5.0;

static FAMILIES: LazyLock<Families> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../catalog/families.toml")).expect("valid built-in data")
});

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Families {
    short_names: BTreeMap<String, String>,
    ranks: BTreeMap<String, Vec<(f64, f64)>>,
    traits: Vec<Traits>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Traits {
    #[serde(deserialize_with = "pattern")]
    ids: Regex,
    #[serde(default)]
    since: f64,
    pub output_limit: u64,
    #[serde(default)]
    pub efforts: Vec<String>,
    pub regional: Option<f64>,
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map_err(de::Error::custom)
}

pub fn short_name(typed: &str) -> Option<&'static str> {
    FAMILIES.short_names.get(typed).map(String::as_str)
}

pub fn traits(id: &str) -> Option<&'static Traits> {
    let generation = ModelFamily::of(id).map_or(0.0, |lineage| lineage.generation);
    FAMILIES.traits.iter().rfind(|row| row.ids.is_match(id) && generation >= row.since)
}

/// `None` outside the families of general coding models.
pub fn rank(id: &str) -> Option<f64> {
    let ModelFamily { family, generation } = ModelFamily::of(id)?;
    let known = FAMILIES.ranks.get(&family)?;
    let before = known.iter().rfind(|(known, _)| *known <= generation);
    let after = known.iter().find(|(known, _)| *known > generation);
    let slope = match (before, after) {
        (Some(before), Some(after)) => (after.1 - before.1) / (after.0 - before.0),
        _ => RANK_PER_GENERATION,
    };
    let (from, rank) = before.or(after)?;
    Some(((rank + slope * (generation - from)) * 10.0).round() / 10.0)
}
