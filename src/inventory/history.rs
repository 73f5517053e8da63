//! A commit's line in `records/history.jsonl`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::bands::Scorecard;
use super::document::{Inventory, InventoryTotals, Redundancy};
use crate::experiment::text::pattern;

pub const KIND: &str = "history";

static PULL_REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    let forms =
        r"\AMerge pull request #(\d+)|\A.*\(#(\d+)\)[ \t]*(?:\n|\z)|See merge request \S*!(\d+)";
    pattern(forms)
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InventorySnapshot {
    #[serde(flatten)]
    pub origin: Origin,
    pub tokenizer: String,
    pub digest: String,
    pub totals: InventoryTotals,
    pub scorecard: Scorecard,
    pub redundancy: Redundancy,
    /// Each file's part of the always-on total, which is what explains its growth.
    pub always_on: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Origin {
    pub commit: Option<String>,
    pub committed_at: Option<Timestamp>,
    pub pull_request: Option<u64>,
    /// Some of its files differed from the commit's.
    pub uncommitted: bool,
    pub synthetic: bool,
}

impl InventorySnapshot {
    pub fn of(inventory: &Inventory, origin: Origin) -> Self {
        Self {
            origin,
            tokenizer: inventory.tokenizer.clone(),
            digest: inventory.digest.clone(),
            totals: inventory.totals.clone(),
            scorecard: inventory.scorecard,
            redundancy: inventory.redundancy.clone(),
            always_on: inventory
                .always_on()
                .map(|it| (it.path.clone(), it.always_on_tokens))
                .collect(),
        }
    }
}

impl Origin {
    pub fn describe(&self) -> String {
        match (self.pull_request, &self.commit) {
            (Some(number), _) => format!("pull request #{number}"),
            (None, Some(commit)) => format!("commit {commit:.8}"),
            (None, None) => "changes that are not recorded yet".into(),
        }
    }
}

/// From the message of a merge or a squash, as GitHub and GitLab write them.
pub fn pull_request(message: &str) -> Option<u64> {
    PULL_REQUEST.captures(message)?.iter().skip(1).flatten().next()?.as_str().parse().ok()
}

/// A record on the trend.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Point {
    #[serde(flatten)]
    pub origin: Origin,
    pub tokenizer: String,
    pub tokens: u64,
    pub always_on_tokens: u64,
    /// Since the record before. `None` for the first, and after a change of tokenizer.
    pub always_on_change: Option<i64>,
    pub redundancy_pct: f64,
    pub scorecard: Scorecard,
}

pub fn trend(history: &[InventorySnapshot]) -> Vec<Point> {
    let before = [None].into_iter().chain(history.iter().map(Some));
    let point = |(now, before): (&InventorySnapshot, Option<&InventorySnapshot>)| Point {
        origin: now.origin.clone(),
        tokenizer: now.tokenizer.clone(),
        tokens: now.totals.tokens,
        always_on_tokens: now.totals.always_on_tokens,
        always_on_change: before.filter(|before| before.tokenizer == now.tokenizer).and_then(
            |it| now.totals.always_on_tokens.checked_signed_diff(it.totals.always_on_tokens),
        ),
        redundancy_pct: now.redundancy.pct,
        scorecard: now.scorecard,
    };
    history.iter().zip(before).map(point).collect()
}
