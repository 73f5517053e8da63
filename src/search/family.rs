//! The policies that a search considers, and their shares of the error rate.

use super::evidence::Column;
use super::space::{Space, TEACHER};
use crate::experiment::money::Usd;
use crate::experiment::policy::{Policy, Shape, Start, Step};

/// Caps come from this list, times a power of ten, so all of them are known beforehand.
const CAP_DIGITS: [i64; 6] = [10, 15, 20, 30, 50, 70];
/// From a hundredth of a cent to $70.
const CAP_DECADES: std::ops::Range<u32> = 4..10;
/// A cap is the first round one above this share of an arm's attempts.
const CAP_QUANTILE: f64 = 0.4;
/// A cap rests on at least this many attempts.
const ATTEMPTS_FOR_A_CAP: usize = 8;

/// The round cap that stops about the dearer half of an arm's attempts. It looks at costs
/// alone, so it can't be fitted to the outcomes.
pub fn cap_for(attempts: Column) -> Option<Usd> {
    let mut costs: Vec<i64> = attempts.seen().map(|seen| seen.cost.nanos()).collect();
    if costs.len() < ATTEMPTS_FOR_A_CAP {
        return None;
    }
    let position = (costs.len() as f64 * CAP_QUANTILE) as usize;
    let usual = *costs.select_nth_unstable(position).1;
    let dearest = *costs[position..].iter().max()?;
    let mut caps =
        CAP_DECADES.flat_map(|decade| CAP_DIGITS.map(|digits| digits * 10_i64.pow(decade)));
    caps.find(|cap| *cap >= usual).filter(|cap| *cap < dearest).map(Usd::from_nanos)
}

/// The policies of two steps that start with `arm`. `fallback` is a dearer candidate.
pub fn cascades(
    space: &Space,
    arm: usize,
    cap: Option<Usd>,
    fallback: Option<usize>,
) -> Vec<Policy<usize>> {
    let first = Step::clean(arm);
    let repair_by = |arm| Step { from: Start::Previous, ..Step::clean(arm) };
    let steps = [
        Some([first.clone(), Step::clean(TEACHER)]),
        fallback.map(|fallback| [first.clone(), Step::clean(fallback)]),
        cap.map(|cap| [Step { cap_usd: Some(cap), ..first.clone() }, Step::clean(TEACHER)]),
        Some([first.clone(), first.clone()]),
        Some([first.clone(), repair_by(arm)]),
        Some([first, repair_by(TEACHER)]),
    ];
    let policies = steps.into_iter().flatten().map(|steps| Policy { steps: steps.into() });
    policies.filter(|policy| space.allows(policy.shape())).collect()
}

/// Each arm's part of the error rate. Variants that wait for their turn get less.
pub fn arm_shares(space: &Space) -> Vec<f64> {
    let mut weights = vec![1.0; space.arms.len()];
    for (arm, lineage) in space.arms.iter().enumerate().filter(|(_, lineage)| lineage.waits) {
        weights[arm] = lineage.parent.map_or(1.0, |parent| weights[parent]) / 10.0;
    }
    weights[TEACHER] = 0.0;
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| if total > 0.0 { weight / total } else { 0.0 }).collect()
}

/// A policy's part of the error rate. Over every policy that could ever be considered, the parts
/// add up to at most 1, and none depends on a result.
pub fn share(policy: &Policy<usize>, arm_shares: &[f64]) -> f64 {
    let second = policy.steps.get(1).map(|step| step.arm);
    let of_arm = match policy.shape() {
        Shape::Direct => 0.5,
        Shape::Guarded if second == Some(TEACHER) => 0.3,
        Shape::Guarded => 0.05 * second.map_or(0.0, |arm| arm_shares[arm]),
        Shape::Capped => 0.05 / (CAP_DIGITS.len() * CAP_DECADES.len()) as f64,
        Shape::Retry => 0.05,
        Shape::Repair => 0.025,
    };
    arm_shares[policy.steps[0].arm] * of_arm
}
