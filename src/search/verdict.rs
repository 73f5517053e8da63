//! The gate, the pick and the verdict.

use serde::{Deserialize, Serialize};

use super::compose::Composer;
use super::evidence::Evidence;
use super::proof::{ratio_is_proven, saving_interval, tasks_to_prove};
use super::space::Space;
use super::standing::Standing;
use super::tally::Tally;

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
    /// It would be under the gate, had the teacher solved the tasks on which the cap stopped it.
    TeacherCapped,
    QualityUnderGate,
    NotCheaper,
    /// It passes on these tasks, but could well have done so by luck.
    TooUncertain,
}

/// One step is easier to adopt than two, so a second must be worth this much saving.
const PRICE_OF_A_STEP: f64 = 0.02;
/// A wrong switch weighs as much as the loss of this share of the teacher's cost.
const REGRET: f64 = 1.2;
/// The greatest chance of a wrong switch that is taken.
const MOST_RISK: f64 = 0.3;
/// Beyond so many tried arms it shrinks in step with them: the more there are, the more the best
/// one owes to luck, and to any error in what was expected of them all.
const FEW_ARMS: f64 = 7.0;
/// Whatever is expected of it, a policy must have met the teacher on this many tasks.
pub const LEAST_TASKS: usize = 2;

/// The expected worth of a switch. Keeping the teacher is worth 0.
pub fn worth_at(probability: f64, saving: f64, steps: usize) -> f64 {
    probability * saving - (1.0 - probability) * REGRET - PRICE_OF_A_STEP * (steps - 1) as f64
}

pub fn worth(standing: &Standing) -> f64 {
    worth_at(standing.probability, standing.expected_saving(), standing.policy.steps.len())
}

/// 19 of 20 must count as 0.95, whichever way the division rounds.
pub fn is_under_gate(ratio: f64, gate: f64) -> bool {
    ratio < gate - 1e-9
}

/// What stands against a policy in its results beside the teacher's, whatever the model makes of them.
pub fn observed_objection(tally: &Tally, gate: f64) -> Option<Objection> {
    let under_gate = |ratio: f64| is_under_gate(ratio, gate);
    let Some(ratio) = tally.ratio() else { return Some(Objection::NoBaseline) };
    let uncapped = tally.successes() / tally.teacher_successes_uncapped();
    if under_gate(ratio) {
        Some(Objection::SuccessUnderGate)
    } else if under_gate(uncapped) {
        Some(Objection::TeacherCapped)
    } else if tally.quality_ratio().is_some_and(under_gate) {
        Some(Objection::QualityUnderGate)
    } else if tally.saving().is_none_or(|saving| saving <= 0.0) {
        Some(Objection::NotCheaper)
    } else {
        (tally.tasks < LEAST_TASKS).then_some(Objection::TooUncertain)
    }
}

pub fn objection(standing: &Standing, gate: f64) -> Option<Objection> {
    let most_risk = MOST_RISK * (FEW_ARMS / standing.arms_tried as f64).min(1.0);
    let too_uncertain = 1.0 - standing.probability > most_risk || worth(standing) <= 0.0;
    observed_objection(&standing.tally, gate).or(too_uncertain.then_some(Objection::TooUncertain))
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

fn least_saving(standing: &Standing, space: &Space, evidence: &Evidence) -> Option<f64> {
    let composer = Composer::new(&standing.policy, evidence);
    saving_interval(&standing.tally, composer.pairs(space.tasks), CHEAPER_BY_DEVIATIONS)
        .map(|(low, _)| low)
}

pub fn is_proven(standing: &Standing, space: &Space, evidence: &Evidence) -> bool {
    space.provable
        && ratio_is_proven(&standing.tally, space.gate, standing.share)
        && least_saving(standing, space, evidence).is_some_and(|low| low > 0.0)
}

/// The further tasks that it would take to prove both the ratio and the saving.
pub fn tasks_to_proof(standing: &Standing, space: &Space, evidence: &Evidence) -> Option<f64> {
    let Standing { tally, belief, share, .. } = standing;
    let for_ratio = tasks_to_prove(tally, belief, space.gate, *share)?;
    let (saving, low) = (tally.saving()?, least_saving(standing, space, evidence)?);
    if low > 0.0 {
        return Some(for_ratio);
    }
    // In logarithms, the interval narrows with the root of the tasks.
    let too_wide = 1.0 - (-low).ln_1p() / (-saving).ln_1p();
    Some(for_ratio.max((tally.tasks as f64 * (too_wide.powi(2) - 1.0)).ceil()))
}

pub fn verdict(pick: Option<&Standing>, space: &Space, evidence: &Evidence) -> Verdict {
    match pick {
        None => Verdict::KeepTeacher,
        Some(pick) if is_proven(pick, space, evidence) => Verdict::Proven,
        Some(_) => Verdict::Provisional,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::money::Usd;
    use crate::search::evidence::{Cell, Observation, State};
    use crate::search::standing::Standings;

    #[test]
    fn the_tasks_that_a_proof_would_take_include_those_for_the_saving() {
        let (space, mut evidence) = (Space::open(2, 200, 0.95), Evidence::default());
        for task in 0..space.tasks {
            for (arm, dollars) in [1.0, [0.1, 1.7][task % 2]].into_iter().enumerate() {
                let cost = Usd::nearest(dollars);
                let seen = Observation {
                    success: true,
                    visible_passed: true,
                    cost,
                    ..Observation::default()
                };
                evidence.set(Cell::first(arm, task), State::Seen(seen));
            }
        }
        let direct = &Standings::new(&space, &evidence).policies[0];
        assert!(!is_proven(direct, &space, &evidence));
        // A saving of 0.1 with a deviation of 0.8 is three standard errors up after some 650 tasks.
        let tasks = tasks_to_proof(direct, &space, &evidence).unwrap();
        assert!((430.0..470.0).contains(&tasks), "{tasks}");
    }
}
