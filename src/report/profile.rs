//! Where one attempt's tokens and time went, from its ledger's first line and its timings.

use rayon::prelude::*;

use crate::experiment::attempt::{Phase, Timing};
use crate::experiment::id::AttemptId;
use crate::project::state::StateFolder;
use crate::usage::attempt::stored_ledger;
use crate::usage::ledger::category::Category;
use crate::usage::ledger::document::{CategoryRow, DetailRow};

/// Only an attempt's dearest artifacts can make an opportunity.
const ARTIFACTS_KEPT: usize = 3;

#[derive(Clone, Debug)]
pub struct Profile {
    pub categories: Vec<CategoryRow>,
    pub artifacts: Vec<DetailRow>,
    pub model_ms: u64,
    pub timings: Vec<Timing>,
}

impl Profile {
    pub fn dollars(&self, category: Category) -> f64 {
        let row = self.categories.iter().find(|row| row.category == category);
        row.and_then(|row| row.share.cost_usd).unwrap_or_default().dollars()
    }

    pub fn millis(&self, phase: Phase) -> u64 {
        self.timings.iter().filter(|it| it.phase == phase).map(|it| it.duration_ms).sum()
    }
}

/// In the order of the attempts. `None` for one that has no ledger.
pub fn profiles(state: &StateFolder, attempts: Vec<&AttemptId>) -> Vec<Option<Profile>> {
    let profile = |attempt: &AttemptId| {
        let folder = state.attempt(attempt);
        let mut run = stored_ledger(&folder)?;
        run.ledger.categories.retain(|row| row.category != Category::ScoringExternal);
        run.ledger.artifacts.truncate(ARTIFACTS_KEPT);
        let timings = std::fs::read_to_string(folder.join("timings.jsonl")).unwrap_or_default();
        Some(Profile {
            categories: run.ledger.categories,
            artifacts: run.ledger.artifacts,
            model_ms: run.model_ms,
            timings: timings.lines().flat_map(serde_json::from_str).collect(),
        })
    };
    attempts.into_par_iter().map(profile).collect()
}
