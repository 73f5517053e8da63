//! How alike two graded patches are.

use serde::{Deserialize, Serialize};

use super::grade::Grade;
use super::patch::Patch;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SimilarityWeights {
    pub behavior: f64,
    pub structure: f64,
    pub text: f64,
}

/// From 0 to 100.
pub fn similarity(_a: (&Patch, &Grade), _b: (&Patch, &Grade), _weights: &SimilarityWeights) -> f64 {
    todo!()
}
