//! Where every policy stands on the evidence so far.

use super::belief::{Margin, PolicyBelief};
use super::checks::Checks;
use super::compose::{Composer, Pair};
use super::evidence::{Evidence, Slot};
use super::family::{arm_shares, cap_for, cascades, share};
use super::model::Model;
use super::proof::{ERROR_RATE, ratio_is_proven};
use super::record::chance_by_record;
use super::space::{PriorResult, Space, TEACHER};
use super::tally::{Split, Tally, quotient};
use crate::experiment::policy::{Policy, Shape, Step};

/// A saving counts only if the policy is near the gate, so a lower ratio doesn't shrink it further.
const LEAST_RATIO: f64 = 0.95;
/// The tasks after which a policy's own costs count as much as the model's.
const COST_MODEL_WORTH: f64 = 10.0;
/// A second step that costs more than this share of the teacher might as well be the teacher.
const DEAREST_FALLBACK: f64 = 0.7;
/// Only this many arms are weighed in every shape. The rest are weighed alone, and with the teacher.
const LEADING_ARMS: usize = 10;

#[derive(Clone, Debug)]
pub struct Standing {
    pub policy: Policy<usize>,
    pub tally: Tally,
    pub belief: PolicyBelief,
    /// That its success ratio reaches the gate.
    pub probability: f64,
    /// Over the gate, with credit even for a second step that has yet to run.
    pub prospect: Margin,
    /// Its expected success rate, and cost per task, over the teacher's.
    pub success_ratio: f64,
    pub cost_ratio: f64,
    /// Its part of the error rate of `proven`.
    pub share: f64,
    /// In the whole job, with the teacher.
    pub arms_tried: usize,
}

impl Standing {
    pub fn first_arm(&self) -> usize {
        self.policy.steps[0].arm
    }

    /// The saving in cost per success that we expect, as opposed to the one observed.
    pub fn expected_saving(&self) -> f64 {
        1.0 - self.cost_ratio / self.success_ratio.max(LEAST_RATIO)
    }
}

pub struct Standings {
    pub teacher: Tally,
    /// Every policy that starts with a candidate in the model, tried or not.
    pub policies: Vec<Standing>,
    /// The expected cost of each arm's attempt, in dollars. 0 until an attempt has ended.
    pub arm_costs: Vec<f64>,
    pub model: Model,
    pub checks: Checks,
    arms_tried: usize,
}

fn guarded(arm: usize) -> Policy<usize> {
    Policy { steps: [arm, TEACHER].map(Step::clean).into() }
}

fn tally(space: &Space, evidence: &Evidence, policy: &Policy<usize>) -> Tally {
    Tally::of(Composer::new(policy, evidence).pairs(space.tasks))
}

/// With the attempts after a gap, since the teacher skips the tasks that its rival lacks.
fn teachers_tally(evidence: &Evidence) -> Tally {
    let attempts = evidence.column(TEACHER, Slot::First).all_seen();
    Tally::of(attempts.map(|(task, it)| Pair {
        task,
        teacher: it,
        first: it,
        second: None,
        cost: it.cost,
    }))
}

impl Standings {
    pub fn new(space: &Space, evidence: &Evidence) -> Self {
        Self::with_priors(space, evidence, &space.priors)
    }

    pub fn with_priors(space: &Space, evidence: &Evidence, priors: &[PriorResult]) -> Self {
        let model = Model::new(space, evidence, priors);
        let candidates = model.arms[1..].to_vec();
        let guards: Vec<Tally> =
            candidates.iter().map(|arm| tally(space, evidence, &guarded(*arm))).collect();
        let mut standings = Self {
            teacher: teachers_tally(evidence),
            policies: Vec::new(),
            arms_tried: evidence.tried().len(),
            arm_costs: arm_costs(space, evidence, &model),
            checks: Checks { failed: failed_checks(&guards, evidence), exist: space.has_checks },
            model,
        };
        let tried: Vec<usize> = (1..=guards.len()).filter(|at| guards[at - 1].tasks > 0).collect();
        let leading = leading_arms(&standings.model, &tried);
        let shares = arm_shares(space);
        // Without one of these, no arm would have a policy to be tried for.
        let has_free_shape = space.allows(Shape::Direct) || space.allows(Shape::Guarded);
        for (index, (arm, guard)) in candidates.into_iter().zip(guards).enumerate() {
            let mut tallies = Vec::new();
            if space.allows(Shape::Direct) {
                tallies.push((Policy::direct(arm), guard.of_first_step()));
            }
            let leads = leading.contains(&(index + 1));
            let may_cap = leads && space.allows(Shape::Capped);
            let cap = may_cap.then(|| cap_for(evidence.column(arm, Slot::First))).flatten();
            let fallback = fallback(&standings.model, &tried, index + 1).filter(|_| leads);
            for policy in cascades(space, arm, cap, fallback) {
                // Until the checks have failed once, one second step is as good as another.
                let worth_weighing = policy.shape() == Shape::Capped || guard.hand_overs() > 0.0;
                if policy == guarded(arm) {
                    tallies.push((policy, guard.clone()));
                } else if (leads && worth_weighing) || !has_free_shape {
                    tallies.push((policy.clone(), tally(space, evidence, &policy)));
                }
            }
            for (policy, tally) in tallies {
                let standing = standings.stand(space, &shares, policy, tally);
                standings.policies.extend(standing);
            }
        }
        standings
    }

    /// Of any policy, whether or not the search would weigh it now.
    pub fn of(
        &self,
        space: &Space,
        evidence: &Evidence,
        policy: &Policy<usize>,
    ) -> Option<Standing> {
        self.stand(space, &arm_shares(space), policy.clone(), tally(space, evidence, policy))
    }

    fn stand(
        &self,
        space: &Space,
        arm_shares: &[f64],
        policy: Policy<usize>,
        tally: Tally,
    ) -> Option<Standing> {
        let model = &self.model;
        let is_known = policy.steps.iter().all(|step| model.place(step.arm).is_some());
        let placed = is_known.then(|| policy.map(|arm| model.place(*arm).unwrap_or(TEACHER)))?;
        let hoped = PolicyBelief::new(model, &self.checks, &placed, &tally);
        let prospect = hoped.margin(space.gate);
        let success_ratio = hoped.expected_ratio();
        let step_costs: Vec<f64> = placed.steps.iter().map(|it| model.cost_ratio(it.arm)).collect();
        let modelled = step_costs[0] + hoped.hand_over_rate * step_costs.get(1).unwrap_or(&0.0);
        let trust = tally.tasks as f64 / (tally.tasks as f64 + COST_MODEL_WORTH);
        let observed = quotient(tally.cost, tally.teacher_cost).unwrap_or(modelled);
        // A second step earns credit only once it has taken over from a failure.
        let has_fired = tally.strata.iter().any(|stratum| stratum.handed_over[0].yes > 0.0);
        let belief = if has_fired { hoped } else { hoped.without_fallback() };
        let share = share(&policy, arm_shares);
        // The model yields to evidence that needs none.
        let proven = space.provable && ratio_is_proven(&tally, space.gate, share);
        let at_least = if proven { 1.0 - ERROR_RATE } else { 0.0 };
        let margin = if has_fired { prospect } else { belief.margin(space.gate) };
        Some(Standing {
            probability: margin.probability.max(at_least).max(chance_by_record(&tally, space.gate)),
            cost_ratio: trust * observed + (1.0 - trust) * modelled,
            prospect,
            success_ratio,
            share,
            arms_tried: self.arms_tried,
            policy,
            tally,
            belief,
        })
    }
}

fn arm_costs(space: &Space, evidence: &Evidence, model: &Model) -> Vec<f64> {
    let mut paid = 0.0;
    let mut in_teacher_attempts = 0.0;
    for (place, arm) in model.arms.iter().enumerate() {
        let ratio = model.cost_ratio(place);
        for seen in evidence.column(*arm, Slot::First).seen() {
            paid += seen.cost.dollars();
            in_teacher_attempts += ratio;
        }
    }
    let teacher = quotient(paid, in_teacher_attempts).unwrap_or(0.0);
    let cost = |arm: usize| {
        let mut line = std::iter::successors(Some(arm), |arm| space.arms[*arm].parent);
        teacher * model.cost_ratio(line.find_map(|arm| model.place(arm)).unwrap_or(TEACHER))
    };
    (0..space.arms.len()).map(cost).collect()
}

/// The places of the candidates that are strongest for their price.
fn leading_arms(model: &Model, tried: &[usize]) -> Vec<usize> {
    let merit = |at: usize| model.success_rate(at) * (1.0 - model.cost_ratio(at)).max(0.0).sqrt();
    let mut merits: Vec<_> = tried.iter().map(|place| (*place, merit(*place))).collect();
    merits.sort_by(|a, b| b.1.total_cmp(&a.1));
    merits.into_iter().take(LEADING_ARMS).map(|(place, _)| place).collect()
}

/// Pools what the visible checks did over all arms: they are the project's, not an arm's.
fn failed_checks(guards: &[Tally], evidence: &Evidence) -> [[Split; 2]; 2] {
    let mut failed = [[Split::default(); 2]; 2];
    for guard in guards {
        for (pooled, stratum) in failed.iter_mut().zip(&guard.strata) {
            for (pooled, own) in pooled.iter_mut().zip(stratum.handed_over) {
                *pooled = *pooled + own;
            }
        }
    }
    for seen in evidence.column(TEACHER, Slot::First).seen() {
        failed[usize::from(seen.success)][usize::from(seen.success)].count(!seen.visible_passed);
    }
    failed
}

/// The strongest candidate that is dearer than the one at `first`, and still well under the teacher.
fn fallback(model: &Model, tried: &[usize], first: usize) -> Option<usize> {
    let costs = model.cost_ratio(first)..DEAREST_FALLBACK;
    let dearer = tried.iter().filter(|at| **at != first && costs.contains(&model.cost_ratio(**at)));
    let strongest =
        dearer.max_by(|a, b| model.ability.mean[**a].total_cmp(&model.ability.mean[**b]));
    strongest.map(|place| model.arms[*place])
}
