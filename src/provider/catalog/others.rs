//! Models that only transcripts name: other vendors', and names that stand for another model.

use jiff::Timestamp;
use jiff::civil::{Date, Time, date};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::names;
use crate::provider::prices::Prices;

/// The day on which OpenAI said that Codex's reviewer had changed its model.
const REVIEWER_CHANGED: Date = date(2026, 7, 30);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherModel {
    pub id: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// The last one that holds wins.
    pub prices: Vec<TimedPrices>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimedPrices {
    /// From and until when on each day, in UTC, for a vendor with peak hours.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hours: Option<(Time, Time)>,
    #[serde(flatten)]
    pub prices: Prices,
}

impl OtherModel {
    pub fn prices_at(&self, time: Timestamp) -> Option<&Prices> {
        let now = TimeZone::UTC.to_datetime(time);
        let within = |(from, until): (Time, Time)| match from < until {
            true => (from..until).contains(&now.time()),
            false => !(until..from).contains(&now.time()),
        };
        let holds =
            |it: &&TimedPrices| it.prices.since <= Some(now.date()) && it.hours.is_none_or(within);
        Some(&self.prices.iter().rfind(holds).or(self.prices.first())?.prices)
    }
}

pub fn find_other(models: &[OtherModel], name: &str) -> Option<usize> {
    let plain = names::plain(name);
    let is_alike = |own: &String| names::plain(own) == plain;
    (models.iter().position(|model| model.id.eq_ignore_ascii_case(name)))
        .or_else(|| models.iter().position(|model| is_alike(&model.id)))
        .or_else(|| models.iter().position(|model| model.aliases.iter().any(is_alike)))
}

/// The model that answered under this name at that time.
pub fn model_behind(name: &str, time: Timestamp) -> &str {
    match name {
        "codex-auto-review" if TimeZone::UTC.to_datetime(time).date() < REVIEWER_CHANGED => {
            "gpt-5.4"
        }
        "codex-auto-review" => "gpt-5.6-luna",
        _ => name,
    }
}
