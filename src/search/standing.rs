//! Where every policy stands on the evidence so far.

use super::belief::{
    ArmBelief, LIKE_THE_TEACHER, PolicyBelief, Setting, classes_by_cost, classes_of_variant,
};
use super::checks::Checks;
use super::compose::Composer;
use super::evidence::{Evidence, Slot};
use super::family::{arm_shares, cap_for, cascades, share};
use super::proof::{ERROR_RATE, ratio_is_proven};
use super::space::{Lineage, Space, TEACHER};
use super::tally::{Split, Tally, quotient};
use crate::experiment::policy::{Policy, Shape, Step};

/// A saving counts only if the policy is near the gate, so a lower ratio doesn't shrink it further.
const LEAST_RATIO: f64 = 0.9;
/// The tasks after which a cascade's own costs count as much as those put together from its arms'.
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
    /// Its expected cost per task over the teacher's.
    pub cost_ratio: f64,
    /// Its part of the error rate of `proven`.
    pub share: f64,
}

impl Standing {
    pub fn first_arm(&self) -> usize {
        self.policy.steps[0].arm
    }

    /// The saving in cost per success that we expect, as opposed to the one observed.
    pub fn expected_saving(&self) -> f64 {
        1.0 - self.cost_ratio / self.belief.expected_ratio().max(LEAST_RATIO)
    }
}

pub struct Standings {
    pub teacher: Tally,
    /// Every policy that starts with a candidate that has been tried.
    pub policies: Vec<Standing>,
    /// The expected cost of each arm's attempt, in dollars.
    pub arm_costs: Vec<f64>,
}

struct TriedArm {
    direct: Tally,
    belief: ArmBelief,
    cost_ratio: f64,
}

impl Standings {
    pub fn new(space: &Space, evidence: &Evidence) -> Self {
        let tally =
            |policy: &Policy<usize>| Tally::of(Composer::new(policy, evidence).pairs(space.tasks));
        let teacher = tally(&Policy::direct(TEACHER));
        let mut candidates: Vec<usize> =
            evidence.tried().iter().copied().filter(|arm| *arm != TEACHER).collect();
        candidates.sort_unstable();
        let guarded = |arm| Policy { steps: [arm, TEACHER].map(Step::clean).into() };
        let guards: Vec<Tally> = candidates.iter().map(|arm| tally(&guarded(*arm))).collect();
        let setting = setting(space, &teacher, &guards, evidence);

        let mut arms: Vec<Option<TriedArm>> = space.arms.iter().map(|_| None).collect();
        let belief = ArmBelief::new(&setting, LIKE_THE_TEACHER, &Tally::default());
        arms[TEACHER] = Some(TriedArm { direct: teacher.clone(), belief, cost_ratio: 1.0 });
        for (&arm, guard) in candidates.iter().zip(&guards) {
            let (direct, lineage) = (guard.of_first_step(), &space.arms[arm]);
            let cost_ratio =
                quotient(direct.cost, direct.teacher_cost).or(lineage.price_ratio).unwrap_or(1.0);
            let classes = match lineage.parent.and_then(|parent| arms[parent].as_ref()) {
                Some(parent) => classes_of_variant(&parent.belief),
                None => classes_by_cost(cost_ratio),
            };
            let belief = ArmBelief::new(&setting, classes, &direct);
            arms[arm] = Some(TriedArm { direct, belief, cost_ratio });
        }

        let shares = arm_shares(space);
        let stand = |policy: Policy<usize>, tally: Tally| {
            let step =
                |index: usize| policy.steps.get(index).and_then(|step| arms[step.arm].as_ref());
            let (first, second) = (step(0)?, step(1));
            let belief = PolicyBelief::new(
                &setting,
                &policy,
                &first.belief,
                second.map(|arm| &arm.belief),
                &tally,
            );
            let modelled =
                first.cost_ratio + belief.hand_over_rate * second.map_or(0.0, |arm| arm.cost_ratio);
            let trust = tally.tasks as f64 / (tally.tasks as f64 + COST_MODEL_WORTH);
            let observed = quotient(tally.cost, tally.teacher_cost).unwrap_or(modelled);
            let share = share(&policy, &shares);
            // The prior yields to a test that needs none.
            let proven = space.provable && ratio_is_proven(&tally, space.gate, share);
            let at_least = if proven { 1.0 - ERROR_RATE } else { 0.0 };
            Some(Standing {
                probability: belief.chance_of(space.gate).max(at_least),
                cost_ratio: trust * observed + (1.0 - trust) * modelled,
                share,
                policy,
                tally,
                belief,
            })
        };
        let (mut policies, leading) = (Vec::new(), leading_arms(&arms));
        for (&arm, guard) in candidates.iter().zip(guards) {
            let Some(tried) = &arms[arm] else { continue };
            if space.allows(Shape::Direct) {
                policies.extend(stand(Policy::direct(arm), tried.direct.clone()));
            }
            let leads = leading.contains(&arm);
            let cap = (leads && space.allows(Shape::Capped))
                .then(|| cap_for(evidence.column(arm, Slot::First)))
                .flatten();
            for policy in cascades(space, arm, cap, fallback(&arms, tried)) {
                // Until the checks have failed once, one second step is as good as another.
                let worth_weighing = policy.shape() == Shape::Capped || guard.hand_overs() > 0.0;
                if policy != guarded(arm) && !(leads && worth_weighing) {
                    continue;
                }
                let tally = if policy == guarded(arm) { guard.clone() } else { tally(&policy) };
                policies.extend(stand(policy, tally));
            }
        }

        let teacher_cost = mean_cost(evidence, TEACHER).unwrap_or(0.0);
        let cost = |(arm, lineage): (usize, &Lineage)| match &arms[arm] {
            Some(tried) if tried.direct.tasks > 0 => tried.direct.cost / tried.direct.tasks as f64,
            _ => {
                teacher_cost * lineage.price_ratio.unwrap_or(if arm == TEACHER { 1.0 } else { 0.5 })
            }
        };
        Self { arm_costs: space.arms.iter().enumerate().map(cost).collect(), teacher, policies }
    }
}

/// The candidates that are strongest for their price.
fn leading_arms(arms: &[Option<TriedArm>]) -> Vec<usize> {
    let merit =
        |tried: &TriedArm| tried.belief.success_rate(1) * (1.0 - tried.cost_ratio).max(0.0).sqrt();
    let mut merits: Vec<_> = arms
        .iter()
        .enumerate()
        .skip(1)
        .filter_map(|(arm, tried)| Some((arm, merit(tried.as_ref()?))))
        .collect();
    merits.sort_by(|a, b| b.1.total_cmp(&a.1));
    merits.into_iter().take(LEADING_ARMS).map(|(arm, _)| arm).collect()
}

fn mean_cost(evidence: &Evidence, arm: usize) -> Option<f64> {
    let costs = evidence.column(arm, Slot::First).seen().map(|seen| seen.cost.dollars());
    let (sum, count) = costs.fold((0.0, 0.0), |(sum, count), cost| (sum + cost, count + 1.0));
    quotient(sum, count)
}

/// Pools what the visible checks did over all arms: they are the project's, not an arm's.
fn setting(space: &Space, teacher: &Tally, guards: &[Tally], evidence: &Evidence) -> Setting {
    let mut checks_fail = [[Split::default(); 2]; 2];
    for guard in guards {
        for (pooled, stratum) in checks_fail.iter_mut().zip(&guard.strata) {
            for (pooled, own) in pooled.iter_mut().zip(stratum.handed_over) {
                *pooled = *pooled + own;
            }
        }
    }
    for seen in evidence.column(TEACHER, Slot::First).seen() {
        let pooled = &mut checks_fail[usize::from(seen.success)][usize::from(seen.success)];
        pooled.yes += f64::from(!seen.visible_passed);
        pooled.no += f64::from(seen.visible_passed);
    }
    let solved = teacher.successes();
    Setting::new(
        Split { yes: solved, no: teacher.tasks as f64 - solved },
        Checks { failed: checks_fail, exist: space.has_checks },
    )
}

/// The strongest candidate that is dearer than `first`, and still well under the teacher.
fn fallback(arms: &[Option<TriedArm>], first: &TriedArm) -> Option<usize> {
    let tried = arms.iter().enumerate().filter_map(|(arm, tried)| Some((arm, tried.as_ref()?)));
    let dearer = tried
        .filter(|(_, arm)| arm.cost_ratio > first.cost_ratio && arm.cost_ratio < DEAREST_FALLBACK);
    let strength = |arm: &TriedArm| arm.belief.success_rate(1);
    dearer.max_by(|a, b| strength(a.1).total_cmp(&strength(b.1))).map(|(arm, _)| arm)
}
