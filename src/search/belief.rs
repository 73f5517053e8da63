//! How probable it is that a policy reaches the gate.
//!
//! An arm belongs to one of a few classes, from better than the teacher to far worse. Each class
//! expects rates of success where the teacher succeeds and where it fails. A second step adds two
//! more rates: how often the first hands over, and how often the second then succeeds.

use statrs::function::beta::ln_beta;

use super::checks::Checks;
use super::moments::{Rate, chance_of_ratio, normalised, posterior, prior};
use super::space::TEACHER;
use super::tally::{Split, Tally};
use crate::experiment::policy::{Policy, Shape};

/// Each class's success rate over the teacher's.
pub const CLASSES: [f64; 6] = [1.1, 1.0, 0.92, 0.82, 0.65, 0.4];

/// The range of ratios that each class stands for.
const CLASS_WIDTHS: [f64; CLASSES.len()] = [0.1, 0.09, 0.09, 0.135, 0.21, 0.3];
/// Before any attempt, an arm's ratio is near this, less a little for each factor of e in price.
const USUAL_RATIO: f64 = 0.95;
const RATIO_PER_LOG_PRICE: f64 = 0.015;
const RATIO_SPREAD: f64 = 0.1;
/// Two equal arms disagree this share as often as independent ones would.
const DISAGREEMENT: f64 = 0.33;
/// The tasks that a class's rates are worth: where the teacher fails, and where it succeeds.
const CLASS_WORTH: [f64; 2] = [60.0, 120.0];

/// The shares of failures and of successes that a cap is expected to stop.
const CAP_STOPS: [f64; 2] = [0.6, 0.5];
const CAP_WORTH: f64 = 20.0;
/// A task that one arm failed is hard for the next too: its odds of success shrink by this factor.
const ODDS_AFTER_FAILURE: f64 = 0.2;
const SECOND_STEP_WORTH: f64 = 6.0;

/// The chance of each class.
pub type Classes = [f64; CLASSES.len()];

/// What all arms of a job share.
pub struct Setting {
    /// The teacher's success rate.
    teacher: Rate,
    checks: Checks,
}

impl Setting {
    pub fn new(teacher: Split, checks: Checks) -> Self {
        Self { teacher: Rate::after(prior(0.6, 4.0), teacher), checks }
    }
}

/// What an arm's own attempts say about it.
#[derive(Clone, Debug)]
pub struct ArmBelief {
    before: Classes,
    classes: Classes,
    /// Per class: its success rate where the teacher fails, and where it succeeds.
    rates: [[Rate; 2]; CLASSES.len()],
}

/// Before any attempt: the cheaper an arm, the weaker it is likely to be.
pub fn classes_by_cost(cost_ratio: f64) -> Classes {
    let expected = USUAL_RATIO + RATIO_PER_LOG_PRICE * cost_ratio.clamp(0.02, 1.0).ln();
    normalised(std::array::from_fn(|class| {
        // Student's t with three degrees of freedom: surprises are common.
        CLASS_WIDTHS[class]
            * (1.0 + ((CLASSES[class] - expected) / RATIO_SPREAD).powi(2) / 3.0).powi(-2)
    }))
}

/// A variant is most likely in its parent's class, or else in a neighbouring one.
pub fn classes_of_variant(parent: &ArmBelief) -> Classes {
    // The parent's attempts count half, since the variant will meet the very same tasks.
    let parent: Classes = normalised(std::array::from_fn(|class| {
        (parent.before[class] * parent.classes[class]).sqrt()
    }));
    normalised(std::array::from_fn(|class| {
        let kinship = |other: usize| match class as isize - other as isize {
            0 => 0.55,
            1 => 0.27,
            -1 => 0.1,
            2 => 0.06,
            _ => 0.01,
        };
        parent.iter().enumerate().map(|(other, chance)| chance * kinship(other)).sum()
    }))
}

/// The classes of a second run of the teacher.
pub const LIKE_THE_TEACHER: Classes = [0.0, 1.0, 0.0, 0.0, 0.0, 0.0];

/// A class's expected success where the teacher fails, and where it succeeds.
pub fn class_rates(ratio: f64, teacher: f64) -> [f64; 2] {
    let equal = [DISAGREEMENT * teacher, 1.0 - DISAGREEMENT * (1.0 - teacher)];
    if ratio <= 1.0 {
        // A weaker arm gives up the hard tasks first.
        let unsolved = equal[0] * ratio * ratio;
        return [unsolved, (ratio - unsolved * (1.0 - teacher) / teacher).min(0.995)];
    }
    let share_of_failures_mended = ((ratio - 1.0) * teacher / (1.0 - teacher)).min(0.5);
    equal.map(|rate| rate + (1.0 - rate) * share_of_failures_mended)
}

impl ArmBelief {
    pub fn new(setting: &Setting, classes: Classes, direct: &Tally) -> Self {
        let mut likelihoods = [0.0; CLASSES.len()];
        let rates = std::array::from_fn(|class| {
            let expected = class_rates(CLASSES[class], setting.teacher.mean);
            [0, 1].map(|solved| {
                let (before, seen) =
                    (prior(expected[solved], CLASS_WORTH[solved]), direct.strata[solved].success);
                likelihoods[class] += ln_beta(before.yes + seen.yes, before.no + seen.no)
                    - ln_beta(before.yes, before.no);
                Rate::after(before, seen)
            })
        });
        Self { before: classes, classes: posterior(classes, likelihoods), rates }
    }

    pub fn success_rate(&self, solved: usize) -> f64 {
        self.classes
            .iter()
            .zip(&self.rates)
            .map(|(chance, rates)| chance * rates[solved].mean)
            .sum()
    }
}

/// The posterior of a policy's success rate beside the teacher's.
#[derive(Clone, Debug)]
pub struct PolicyBelief {
    teacher: Rate,
    classes: Classes,
    rates: [[Rate; 2]; CLASSES.len()],
    /// The expected share of tasks that reach the second step.
    pub hand_over_rate: f64,
}

impl PolicyBelief {
    pub fn new(
        setting: &Setting,
        policy: &Policy<usize>,
        first: &ArmBelief,
        second: Option<&ArmBelief>,
        tally: &Tally,
    ) -> Self {
        let mut belief = Self {
            teacher: setting.teacher,
            classes: first.classes,
            rates: first.rates,
            hand_over_rate: 0.0,
        };
        let Some(second) = second else { return belief };
        let shape = policy.shape();
        let to_teacher = policy.steps[1].arm == TEACHER && shape != Shape::Repair;
        for solved in [0, 1] {
            let stratum = &tally.strata[solved];
            let [(after_failure, failure_hands_over), (after_success, success_hands_over)] = [0, 1]
                .map(|success| {
                    let seen = stratum.handed_over[success];
                    let hands_over = if shape == Shape::Capped {
                        let checks =
                            setting.checks.hand_over_rate(solved, success, Split::default()).mean;
                        Rate::after(
                            prior(checks + (1.0 - checks) * CAP_STOPS[success], CAP_WORTH),
                            seen,
                        )
                    } else {
                        setting.checks.hand_over_rate(solved, success, seen)
                    };
                    let next = if to_teacher {
                        Rate::exactly(solved as f64)
                    } else {
                        let usual = second.success_rate(solved).clamp(0.01, 0.99);
                        let odds = usual / (1.0 - usual)
                            * if success == 1 { 1.0 } else { ODDS_AFTER_FAILURE };
                        Rate::after(
                            prior(odds / (1.0 + odds), SECOND_STEP_WORTH),
                            stratum.second[success],
                        )
                    };
                    (hands_over.choose(next, Rate::exactly(success as f64)), hands_over.mean)
                });
            for rates in &mut belief.rates {
                rates[solved] = rates[solved].choose(after_success, after_failure);
            }
            let share = if solved == 1 { setting.teacher.mean } else { 1.0 - setting.teacher.mean };
            let succeeds = first.success_rate(solved);
            belief.hand_over_rate +=
                share * (succeeds * success_hands_over + (1.0 - succeeds) * failure_hands_over);
        }
        belief
    }

    /// That the policy's success rate is at least `ratio` times the teacher's.
    pub fn chance_of(&self, ratio: f64) -> f64 {
        let likely = self.classes.iter().zip(&self.rates).filter(|(chance, _)| **chance > 1e-4);
        likely
            .map(|(chance, rates)| {
                chance * chance_of_ratio(self.teacher, rates[1], rates[0], ratio)
            })
            .sum()
    }

    /// The expected success rates where the teacher fails, and where it succeeds.
    pub fn expected_rates(&self) -> [f64; 2] {
        [0, 1].map(|solved| {
            self.classes
                .iter()
                .zip(&self.rates)
                .map(|(chance, rates)| chance * rates[solved].mean)
                .sum()
        })
    }

    pub fn teacher_rate(&self) -> f64 {
        self.teacher.mean
    }

    pub fn expected_ratio(&self) -> f64 {
        let [unsolved, solved] = self.expected_rates();
        solved + unsolved * (1.0 - self.teacher.mean) / self.teacher.mean
    }

    /// The ratio that is reached with this chance.
    pub fn ratio_reached(&self, chance: f64) -> f64 {
        let (mut low, mut high) = (0.0, 8.0);
        for _ in 0..24 {
            let middle = (low + high) / 2.0;
            if self.chance_of(middle) >= chance { low = middle } else { high = middle }
        }
        low
    }
}
