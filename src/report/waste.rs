//! Opportunities that the ledgers and timings show.

use std::collections::BTreeMap;

use super::document::{AttemptRow, Opportunity};
use super::policies::percent;
use super::profile::Profile;
use crate::experiment::attempt::Phase;
use crate::experiment::id::JobId;
use crate::usage::ledger::category::Category;

/// Fewer attempts than this show nothing.
pub const LEAST_SUPPORT: usize = 2;
const DEAR_ARTIFACT: f64 = 0.05;
const SLOW_SETUP_MS: u64 = 10_000;

/// A category, the share of the cost from which it is worth a look, the kind, and what to do.
const DEAR_CATEGORIES: [(Category, f64, &str, &str); 5] = [
    (
        Category::SysPrompt,
        0.4,
        "system-prompt",
        "the system prompt, tools and always-on instructions. Try fewer tools, or a context variant",
    ),
    (
        Category::TestExec,
        0.2,
        "test-output",
        "tests and their output. Give the agent a quieter or narrower test command",
    ),
    (
        Category::SearchNav,
        0.2,
        "searching",
        "searching and listing. A short map of the code in the instructions may spare it",
    ),
    (
        Category::ReasoningOut,
        0.4,
        "reasoning",
        "the agent's own text and thinking. Try a lower effort",
    ),
    (
        Category::HarnessOverhead,
        0.2,
        "overhead",
        "reminders, side calls and other commands. `loopgauge ledger --job JOB` lists them",
    ),
];

pub fn opportunities(
    job: &JobId,
    attempts: &[AttemptRow],
    profiles: &[Option<Profile>],
) -> Vec<Opportunity> {
    let known =
        attempts.iter().zip(profiles).filter_map(|(row, profile)| Some((row, profile.as_ref()?)));
    let graded: Vec<_> =
        known.filter(|(row, _)| row.success.is_some() && row.fault.is_none()).collect();
    let total: f64 = graded.iter().map(|(row, _)| row.cost_usd.dollars()).sum();
    let shown_by = |kind, message, shows: &dyn Fn(&AttemptRow, &Profile) -> bool| {
        let showing = graded.iter().filter(|(row, profile)| shows(row, profile));
        let attempts: Vec<_> = showing.map(|(row, _)| row.id.clone()).collect();
        (attempts.len() >= LEAST_SUPPORT).then_some(Opportunity { kind, message, attempts })
    };
    let mut found = Vec::new();
    for (category, dear, kind, advice) in DEAR_CATEGORIES {
        let share =
            graded.iter().map(|(_, profile)| profile.dollars(category)).sum::<f64>() / total;
        if share >= dear {
            let advice = advice.replace("JOB", &format!("{job:.8}"));
            let message = format!("About {} of the cost went to {advice}.", percent(share));
            found.extend(shown_by(kind, message, &|row, it| {
                it.dollars(category) >= dear * row.cost_usd.dollars()
            }));
        }
    }
    let mut artifacts: BTreeMap<&str, f64> = BTreeMap::new();
    for artifact in graded.iter().flat_map(|(_, profile)| &profile.artifacts) {
        *artifacts.entry(&artifact.id).or_default() +=
            artifact.share.cost_usd.unwrap_or_default().dollars();
    }
    let dearest = artifacts.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    if let Some((id, cost)) = dearest.filter(|(_, cost)| cost / total >= DEAR_ARTIFACT) {
        let message = format!(
            "About {} of the cost went to {id}. Shorten or split it.",
            percent(cost / total)
        );
        found.extend(shown_by("artifact", message, &|_, it| {
            it.artifacts.iter().any(|it| it.id == id)
        }));
    }
    let message = "Some attempts took longer to set up than the agent worked. Let the setup command reuse a cache.";
    found.extend(shown_by("slow-setup", message.into(), &|_, profile| {
        profile.millis(Phase::Setup) > profile.millis(Phase::AgentLoop).max(SLOW_SETUP_MS)
    }));
    found
}
