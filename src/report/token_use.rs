//! A policy's tokens by category, its tokens to success, and its timings.

use std::collections::BTreeMap;

use serde::Serialize;

use super::profile::Profile;
use crate::experiment::attempt::Phase;
use crate::experiment::bill::Tokens;
use crate::experiment::money::Usd;
use crate::search::tally::quotient;
use crate::usage::ledger::category::Category;
use crate::usage::ledger::document::{CategoryRow, Share, category_rows};

/// Over all of a policy's tasks.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenUse {
    pub tokens: Tokens,
    pub categories: Vec<CategoryRow>,
    /// All its tokens over its successes.
    pub tokens_to_success: Option<u64>,
    pub timings: Timings,
}

/// Means per task.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timings {
    pub setup_ms: u64,
    pub agent_loop_ms: u64,
    /// The part of the agent's loop that waited for models.
    pub model_ms: u64,
    pub visible_tests_ms: u64,
    pub hidden_probes_ms: u64,
}

/// Each attempt comes with the part of it that the policy lets run, which a cap makes less than 1.
/// `None` unless every one has a ledger.
pub fn token_use(
    attempts: &[(Option<&Profile>, f64)],
    tasks: f64,
    successes: f64,
) -> Option<TokenUse> {
    let known = attempts.iter().map(|(profile, part)| Some(((*profile)?, *part)));
    let attempts: Vec<(&Profile, f64)> = known.collect::<Option<_>>().filter(|_| tasks > 0.0)?;
    let mut shares: BTreeMap<Category, Share> = BTreeMap::new();
    for (profile, part) in &attempts {
        for row in profile.categories.iter().filter(|row| row.share != Share::default()) {
            *shares.entry(row.category).or_default() += scaled(row.share, *part);
        }
    }
    let tokens: Tokens = shares.values().map(|share| share.tokens).sum();
    let mean = |millis: &dyn Fn(&Profile, f64) -> f64| {
        (attempts.iter().map(|(profile, part)| millis(profile, *part)).sum::<f64>() / tasks).round()
            as u64
    };
    let whole = |phase| mean(&|profile, _| profile.millis(phase) as f64);
    Some(TokenUse {
        tokens,
        categories: category_rows(shares),
        tokens_to_success: quotient(tokens.total() as f64, successes).map(|it| it.round() as u64),
        timings: Timings {
            setup_ms: whole(Phase::Setup),
            agent_loop_ms: mean(&|profile, part| profile.millis(Phase::AgentLoop) as f64 * part),
            model_ms: mean(&|profile, part| profile.model_ms as f64 * part),
            visible_tests_ms: whole(Phase::VisibleTests),
            hidden_probes_ms: whole(Phase::HiddenProbes),
        },
    })
}

fn scaled(share: Share, part: f64) -> Share {
    if part >= 1.0 {
        return share;
    }
    let Tokens { input, output, cache_read, cache_write } = share.tokens;
    let [input, output, cache_read, cache_write, added_tokens] =
        [input, output, cache_read, cache_write, share.added_tokens]
            .map(|it| (it as f64 * part).round() as u64);
    let cost_usd = share.cost_usd.map(|cost| Usd::nearest(cost.dollars() * part));
    Share { tokens: Tokens { input, output, cache_read, cache_write }, cost_usd, added_tokens }
}
