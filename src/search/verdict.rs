//! The gate, the pick and the verdict.

use serde::{Deserialize, Serialize};

use super::compose::Composer;
use super::evidence::Evidence;
use super::proof::{ratio_is_proven, saving_interval};
use super::space::Space;
use super::standing::Standing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Proven,
    Provisional,
    KeepTeacher,
}

/// Why a policy is not eligible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    /// The teacher solved none of its tasks, so there is nothing to compare with.
    NoBaseline,
    SuccessUnderGate,
    QualityUnderGate,
    NotCheaper,
    /// It passes on these tasks, but could well have done so by luck.
    TooUncertain,
}

/// What a wrong switch costs, in units of a saving of 100%.
pub const REGRET: f64 = 1.1;
/// One step is easier to adopt than two, so a second must be worth this much saving.
const PRICE_OF_A_STEP: f64 = 0.02;
/// No switch rests on less.
const LEAST_PROBABILITY: f64 = 0.8;
const LEAST_TASKS: usize = 5;

/// The expected worth of switching to a policy. Keeping the teacher is worth 0.
pub fn worth(standing: &Standing) -> f64 {
    standing.probability * standing.expected_saving()
        - (1.0 - standing.probability) * REGRET
        - PRICE_OF_A_STEP * (standing.policy.steps.len() - 1) as f64
}

pub fn objection(standing: &Standing, gate: f64) -> Option<Objection> {
    let tally = &standing.tally;
    // 19 of 20 must count as 0.95, whichever way the division rounds.
    let under_gate = |ratio: f64| ratio < gate - 1e-9;
    let Some(ratio) = tally.ratio() else { return Some(Objection::NoBaseline) };
    if under_gate(ratio) {
        Some(Objection::SuccessUnderGate)
    } else if tally.quality_ratio().is_some_and(under_gate) {
        Some(Objection::QualityUnderGate)
    } else if tally.saving().is_none_or(|saving| saving <= 0.0) {
        Some(Objection::NotCheaper)
    } else if tally.tasks < LEAST_TASKS
        || standing.probability < LEAST_PROBABILITY
        || worth(standing) <= 0.0
    {
        Some(Objection::TooUncertain)
    } else {
        None
    }
}

/// The policy to switch to. Of two that are worth the same, the earlier and simpler one.
pub fn pick<'a>(
    policies: impl IntoIterator<Item = &'a Standing>,
    gate: f64,
) -> Option<&'a Standing> {
    best(policies.into_iter().filter(|standing| objection(standing, gate).is_none()), worth)
}

pub fn best<'a>(
    policies: impl Iterator<Item = &'a Standing>,
    by: impl Fn(&Standing) -> f64,
) -> Option<&'a Standing> {
    policies.min_by(|a, b| by(b).total_cmp(&by(a)))
}

/// Orders policies that are not worth a switch yet, where `worth` would favour whichever is surest.
pub fn promise(standing: &Standing) -> f64 {
    standing.probability * standing.expected_saving().max(0.0).sqrt()
}

/// The policy that is nearest to being worth a switch.
pub fn front_runner(policies: &[Standing]) -> Option<&Standing> {
    let measured = policies
        .iter()
        .filter(|standing| standing.tally.tasks > 0 && standing.expected_saving() > 0.0);
    best(measured, promise)
}

/// The saving must be this many standard errors above zero for a proof.
const CHEAPER_BY_DEVIATIONS: f64 = 3.0;

pub fn is_proven(standing: &Standing, space: &Space, evidence: &Evidence) -> bool {
    let cheaper = || {
        let composer = Composer::new(&standing.policy, evidence);
        saving_interval(&standing.tally, composer.pairs(space.tasks), CHEAPER_BY_DEVIATIONS)
            .is_some_and(|(low, _)| low > 0.0)
    };
    space.provable && ratio_is_proven(&standing.tally, space.gate, standing.share) && cheaper()
}

pub fn verdict(pick: Option<&Standing>, space: &Space, evidence: &Evidence) -> Verdict {
    match pick {
        None => Verdict::KeepTeacher,
        Some(pick) if is_proven(pick, space, evidence) => Verdict::Proven,
        Some(_) => Verdict::Provisional,
    }
}
