//! Every threshold of the scorecard and the advisor.

use serde::{Deserialize, Serialize};

pub const ALWAYS_ON_TOKENS: Band = Band { amber: 12_000.0, red: 18_000.0 };
pub const ARTIFACT_TOKENS: Band = Band { amber: 4_000.0, red: 8_000.0 };
pub const REDUNDANCY_PCT: Band = Band { amber: 12.0, red: 25.0 };
pub const DRIFTING_PAIRS: Band = Band { amber: 2.0, red: 5.0 };

pub const LISTED_PAIRS: usize = 12;
pub const LISTED_FROM_PCT: u64 = 15;
pub const DRIFTING_FROM_PCT: f64 = 30.0;

pub const GROWTH_TOKENS: u64 = 2_000;
pub const GROWTH_PCT: u64 = 12;
pub const REDUNDANCY_RISE: f64 = 5.0;
pub const LEAST_DAYS: u64 = 60;
pub const LEAST_RUNS: u64 = 5;

#[derive(Clone, Copy, Debug)]
pub struct Band {
    pub amber: f64,
    pub red: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Light {
    Green,
    Amber,
    Red,
}

impl Band {
    pub fn light(self, figure: f64) -> Light {
        match figure {
            _ if figure >= self.red => Light::Red,
            _ if figure >= self.amber => Light::Amber,
            _ => Light::Green,
        }
    }
}

impl Light {
    pub fn name(self) -> &'static str {
        match self {
            Self::Green => "green",
            Self::Amber => "amber",
            Self::Red => "red",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scorecard {
    pub overall: Light,
    pub length: Light,
    pub redundancy: Light,
    pub drift_risk: Light,
}

impl Scorecard {
    pub fn new(always_on_tokens: u64, redundancy_pct: f64, drifting_pairs: usize) -> Self {
        let length = ALWAYS_ON_TOKENS.light(always_on_tokens as f64);
        let redundancy = REDUNDANCY_PCT.light(redundancy_pct);
        let drift_risk = DRIFTING_PAIRS.light(drifting_pairs as f64);
        Self { overall: length.max(redundancy).max(drift_risk), length, redundancy, drift_risk }
    }
}

/// Rounded down, so that a figure never reads as being in the next band.
pub fn pct(percent: f64) -> String {
    format!("{:.1}%", (percent * 10.0 + 1e-9).floor() / 10.0)
}

/// Such as `12,000`.
pub fn grouped(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1_000), count % 1_000),
    }
}
