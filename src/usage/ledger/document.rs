//! A ledger, as it is added up, stored and printed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::category::Category;
use crate::experiment::bill::Tokens;
use crate::experiment::money::Usd;
use crate::transcript::neutral::ThreadRole;
use crate::usage::tariffs::unpriced_warning;
use crate::usage::totals::{Totals, known_part};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Share {
    /// What was billed for it, over all calls.
    pub tokens: Tokens,
    pub cost_usd: Option<Usd>,
    /// What it put into the context, counted once.
    pub added_tokens: u64,
}

impl Default for Share {
    fn default() -> Self {
        Self { tokens: Tokens::default(), cost_usd: Some(Usd::ZERO), added_tokens: 0 }
    }
}

impl AddAssign for Share {
    fn add_assign(&mut self, other: Self) {
        self.tokens = self.tokens + other.tokens;
        self.cost_usd = known_part([self.cost_usd, other.cost_usd]);
        self.added_tokens = self.added_tokens.saturating_add(other.added_tokens);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CategoryRow {
    pub category: Category,
    #[serde(flatten)]
    pub share: Share,
}

/// The usual categories in their order, and any other that has something.
pub fn category_rows(shares: impl IntoIterator<Item = (Category, Share)>) -> Vec<CategoryRow> {
    let mut sums = BTreeMap::from(Category::USUAL.map(|category| (category, Share::default())));
    for (category, share) in shares {
        *sums.entry(category).or_default() += share;
    }
    sums.into_iter().map(|(category, share)| CategoryRow { category, share }).collect()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DetailRow {
    /// For an artifact, its path from the top of the repository.
    pub id: String,
    pub category: Category,
    #[serde(flatten)]
    pub share: Share,
}

/// One agent or subagent, or one side call of the harness.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentEntry {
    pub session: Option<String>,
    pub agent_id: String,
    pub role: ThreadRole,
    pub name: Option<String>,
    pub totals: Totals,
    pub categories: Vec<CategoryRow>,
}

/// One call.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub agent_id: String,
    pub turn: u64,
    pub ts: Option<Timestamp>,
    pub model: String,
    pub tokens: Tokens,
    pub cost_usd: Option<Usd>,
    pub categories: Vec<CategoryRow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Counter {
    Meter,
    Agent,
}

impl Counter {
    pub fn name(self) -> &'static str {
        match self {
            Self::Meter => "the meter",
            Self::Agent => "the agent",
        }
    }
}

/// By how much another's total is above the ledger's, or below it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    pub counted_by: Counter,
    pub total_tokens: i64,
    pub cost_usd: f64,
}

/// One for each counter and direction, so that no two cancel out.
fn summed(differences: Vec<Difference>) -> Vec<Difference> {
    let mut sums = BTreeMap::new();
    for one in differences {
        let add = |sum: &mut Difference| {
            sum.total_tokens = sum.total_tokens.saturating_add(one.total_tokens);
            sum.cost_usd += one.cost_usd;
        };
        sums.entry((one.counted_by, one.cost_usd > 0.0)).and_modify(add).or_insert(one);
    }
    sums.into_values().collect()
}

/// What has been added up so far.
#[derive(Clone, Debug, Default)]
pub struct LedgerSums {
    pub totals: Totals,
    pub shares: BTreeMap<Activity, Share>,
    pub agents: Vec<AgentEntry>,
    pub turns: Vec<Turn>,
    pub differences: Vec<Difference>,
    pub unpriced_models: BTreeSet<String>,
    pub warnings: Vec<String>,
}

impl LedgerSums {
    pub fn add(&mut self, activity: Activity, share: Share) {
        *self.shares.entry(activity).or_default() += share;
    }

    pub fn absorb(&mut self, other: Self) {
        self.totals += other.totals;
        other.shares.into_iter().for_each(|(activity, share)| self.add(activity, share));
        self.agents.extend(other.agents);
        self.turns.extend(other.turns);
        self.differences.extend(other.differences);
        self.unpriced_models.extend(other.unpriced_models);
        self.warnings.extend(other.warnings);
    }

    pub fn categories(&self) -> Vec<CategoryRow> {
        category_rows(self.shares.iter().map(|(activity, share)| (activity.category, *share)))
    }

    pub fn into_ledger(self) -> Ledger {
        let categories = self.categories();
        let row = |(Activity { category, detail }, share)| {
            Some(DetailRow { id: detail?, category, share })
        };
        let mut rows: Vec<DetailRow> = self.shares.into_iter().filter_map(row).collect();
        rows.retain(|row| row.share != Share::default());
        rows.sort_by_key(|row| std::cmp::Reverse(row.share.tokens.total()));
        let (overhead, artifacts) =
            rows.into_iter().partition(|row| row.category == Category::HarnessOverhead);
        let unpriced = unpriced_warning(&self.unpriced_models);
        Ledger {
            totals: self.totals,
            categories,
            artifacts,
            overhead,
            agents: self.agents,
            differences: summed(self.differences),
            unpriced_models: self.unpriced_models,
            warnings: unpriced.into_iter().chain(self.warnings).collect(),
        }
    }
}

/// The totals are the provider's counts. Their shares are estimates, which add up to them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    pub totals: Totals,
    pub categories: Vec<CategoryRow>,
    /// The dearest first.
    pub artifacts: Vec<DetailRow>,
    /// What `harness_overhead` consists of.
    pub overhead: Vec<DetailRow>,
    pub agents: Vec<AgentEntry>,
    /// The part of the remainder that is not billed: a total that is lower, or that the meter overrules.
    #[serde(default)]
    pub differences: Vec<Difference>,
    pub unpriced_models: BTreeSet<String>,
    pub warnings: Vec<String>,
}
