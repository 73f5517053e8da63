//! A week's line in `records/usage.jsonl`. It holds names and counts only.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::invocations::Invocation;
use super::totals::Totals;

pub const KIND: &str = "usage";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageRecord {
    /// The ISO week in which it was made, such as `2026-W52`.
    pub week: String,
    /// `transcripts`, `traces`, `transcripts+traces` or `none`.
    pub source: String,
    /// Whose use it saw, such as `ci` or `local`. It says nothing of any other.
    pub scope: String,
    pub window: DateRange,
    pub runs: u64,
    pub totals: Totals,
    pub invocations: Vec<Invocation>,
}

/// The days that were asked for, or else those of the first and last thing seen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DateRange {
    pub since: Option<Date>,
    pub until: Option<Date>,
}

impl UsageRecord {
    /// There is one record for each week and scope.
    pub fn key(&self) -> String {
        format!("{}/{}", self.week, self.scope)
    }
}
