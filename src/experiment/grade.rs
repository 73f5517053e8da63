//! What the checks found, and the scores that follow from it.

use serde::{Deserialize, Serialize};

use super::attempt::Ending;

/// What the checks say about a task before any agent has worked on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {}

impl Baseline {
    /// Why the task can't tell a solution from none, if it can't.
    pub fn flaw(&self) -> Option<String> {
        todo!()
    }
}

/// The results of the checks on one patch. Every score derives from it alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Grade {}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QualityWeights {
    pub functional: f64,
    pub requirements: f64,
    pub regression: f64,
    pub static_analysis: f64,
}

impl Grade {
    /// All that a policy can see.
    pub fn visible_passed(&self, _ending: &Ending) -> bool {
        todo!()
    }

    pub fn success(&self, _ending: &Ending) -> bool {
        todo!()
    }

    /// From 0 to 100.
    pub fn quality(&self, _weights: &QualityWeights) -> f64 {
        todo!()
    }
}
