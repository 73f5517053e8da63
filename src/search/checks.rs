//! How often the visible checks make a step hand over.
//!
//! The checks are the project's, so every arm's attempts tell about them. They come in a few kinds,
//! from those that catch next to nothing to those that catch nearly every failure.

use super::moments::{Rate, posterior, prior};
use super::tally::Split;

/// The share of failures that projects' own tests catch, in public results.
pub const USUAL_CATCH_RATE: f64 = 0.18;
/// The share that each kind catches, and how common the kind is. Their mean is the usual one.
const KINDS: [(f64, f64); 5] =
    [(0.02, 0.4), (USUAL_CATCH_RATE, 0.44), (0.5, 0.12), (0.8, 0.015), (0.97, 0.025)];
/// The failures that a kind's rate is worth.
const KIND_WORTH: f64 = 20.0;
/// The most that other arms' failures are worth,
const OTHER_ARMS_WORTH: f64 = 20.0;
/// and those on which the teacher had the other outcome: checks may catch less where it matters.
const OTHER_STRATUM_WORTH: f64 = 2.0;
/// The chance that an arm fails in ways of its own, so that the others tell nothing.
const UNLIKE_THE_OTHERS: f64 = 0.1;
/// How often checks fail on a success, and the attempts that this is worth.
const FALSE_ALARMS: (f64, f64) = (0.02, 2.0);

/// Whether the checks failed, over all arms: by the teacher's outcome, and then the attempt's.
pub struct Checks {
    pub failed: [[Split; 2]; 2],
    /// False if there is none that could fail.
    pub exist: bool,
}

type Weights = [f64; KINDS.len()];

impl Checks {
    /// For one arm's attempts with these outcomes, of which `own` have been seen.
    pub fn hand_over_rate(&self, solved: usize, success: usize, own: Split) -> Rate {
        let all = self.failed[solved][success];
        let others = Split { yes: (all.yes - own.yes).max(0.0), no: (all.no - own.no).max(0.0) };
        let others = at_most(others, OTHER_ARMS_WORTH);
        if success == 1 || !self.exist {
            return Rate::after(prior(FALSE_ALARMS.0, FALSE_ALARMS.1), others + own);
        }
        let usual = KINDS.map(|(_, share)| share);
        let shared =
            updated(usual, others + at_most(self.failed[1 - solved][0], OTHER_STRATUM_WORTH));
        let before = std::array::from_fn(|kind| {
            shared[kind] + UNLIKE_THE_OTHERS * (usual[kind] - shared[kind])
        });
        let rates = KINDS.map(|(catches, _)| Rate::after(prior(catches, KIND_WORTH), own));
        Rate::mixture(&updated(before, own), &rates)
    }
}

fn at_most(seen: Split, worth: f64) -> Split {
    let scale = (worth / seen.total()).min(1.0);
    Split { yes: seen.yes * scale, no: seen.no * scale }
}

fn updated(weights: Weights, seen: Split) -> Weights {
    let likelihoods =
        KINDS.map(|(catches, _)| seen.yes * catches.ln() + seen.no * (1.0 - catches).ln());
    posterior(weights, likelihoods)
}
