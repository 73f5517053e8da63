//! How probable it is that a policy reaches the gate.
//!
//! For given rates of hand-over there is a least ability that the first arm needs. The model says
//! how probable that ability is, and the answer is averaged over the rates.

use super::checks::Checks;
use super::model::Model;
use super::moments::{Rate, log_odds, logistic, prior};
use super::space::TEACHER;
use super::tally::{Split, Tally};
use crate::experiment::policy::{Policy, Shape};

/// The shares of attempts that a cap is expected to stop, by the teacher's outcome and then their
/// own. Attempts run long on hard tasks, and when they fail.
const CAP_STOPS: [[f64; 2]; 2] = [[0.75, 0.65], [0.6, 0.5]];
const CAP_WORTH: f64 = 20.0;
/// An arm fails where it has just failed more often than an equal arm would.
const RETRY_DISCOUNT: f64 = 0.6;
const SECOND_STEP_WORTH: f64 = 8.0;
/// Standard deviations, with their weights, over which an uncertain rate is averaged.
const DEVIATIONS: [(f64, f64); 5] =
    [(-2.0, 0.054), (-1.0, 0.244), (0.0, 0.404), (1.0, 0.244), (2.0, 0.054)];
/// The logistic curve of this slope has the normal one's variance, and more room for surprise.
pub const LOG_ODDS_PER_DEVIATION: f64 = 1.814;

/// What a second step changes.
#[derive(Clone, Copy, Debug)]
enum Fallback {
    None,
    /// The teacher takes over. Only the tasks on which the two disagree matter: these are the
    /// shares of the first arm's losses, and of its wins, that are handed over.
    Teacher {
        losses: Rate,
        wins: Rate,
    },
    /// The shares of the first arm's failures that end as successes, and the reverse.
    Other {
        mended: Rate,
        spoilt: f64,
    },
}

/// The posterior of a policy's success rate beside the teacher's.
#[derive(Clone, Debug)]
pub struct PolicyBelief {
    /// Of the first arm, and of the teacher.
    abilities: [f64; 2],
    variances: [f64; 2],
    covariance: f64,
    sharpness: f64,
    fallback: Fallback,
    /// The expected share of tasks that reach the second step.
    pub hand_over_rate: f64,
}

/// A policy's lead over a ratio: its first arm's ability, less `slope` times the teacher's, less
/// a constant.
#[derive(Clone, Copy, Debug)]
pub struct Margin {
    pub probability: f64,
    pub slope: f64,
    /// The variance that comes from the abilities, and that from the second step.
    pub arm_variance: f64,
    pub fallback_variance: f64,
}

/// The shares of tasks that only the first, and only the second, of two abilities solves.
fn disagreement([first, second]: [f64; 2], sharpness: f64) -> [f64; 2] {
    let gap = second - first;
    let gap = if gap.abs() < 1e-6 { 1e-6 } else { gap };
    let lead = logistic(first + gap) - logistic(first);
    let only_first = lead / (sharpness * gap).exp_m1();
    [only_first, only_first + lead]
}

impl PolicyBelief {
    /// `policy` names its arms by their places in the model.
    pub fn new(model: &Model, checks: &Checks, policy: &Policy<usize>, tally: &Tally) -> Self {
        let first = policy.steps[0].arm;
        let direct = Self {
            abilities: [first, TEACHER].map(|place| model.ability.mean[place]),
            variances: [first, TEACHER].map(|place| model.ability.covariance(place, place)),
            covariance: model.ability.covariance(first, TEACHER),
            sharpness: model.sharpness,
            fallback: Fallback::None,
            hand_over_rate: 0.0,
        };
        let Some(second) = policy.steps.get(1).map(|step| step.arm) else { return direct };
        let shape = policy.shape();
        // By the teacher's outcome, and then the first arm's.
        let hands_over = [0, 1].map(|solved| {
            [0, 1].map(|success| {
                let seen = tally.strata[solved].handed_over[success];
                if shape != Shape::Capped {
                    return checks.hand_over_rate(solved, success, seen);
                }
                let caught = checks.hand_over_rate(solved, success, Split::default()).mean;
                Rate::after(
                    prior(caught + (1.0 - caught) * CAP_STOPS[solved][success], CAP_WORTH),
                    seen,
                )
            })
        });
        let shares = direct.outcome_shares();
        let given = |success: usize| {
            let solved = shares[1][success] / (shares[0][success] + shares[1][success]);
            Rate::exactly(solved).choose(hands_over[1][success], hands_over[0][success])
        };
        let rate = model.success_rate(first);
        let fallback = if second == TEACHER && shape != Shape::Repair {
            Fallback::Teacher { losses: hands_over[1][0], wins: hands_over[0][1] }
        } else {
            let abilities = [first, second].map(|place| model.ability.mean[place]);
            let [only_first, only_second] = disagreement(abilities, model.sharpness);
            let discount = if second == first { RETRY_DISCOUNT } else { 1.0 };
            let usual = [discount * only_second / (1.0 - rate), 1.0 - only_first / rate];
            let [after_failure, after_success] = [0, 1].map(|success| {
                let seen = tally.strata[0].second[success] + tally.strata[1].second[success];
                Rate::after(prior(usual[success].clamp(0.01, 0.99), SECOND_STEP_WORTH), seen)
            });
            Fallback::Other {
                mended: given(0).choose(after_failure, Rate::exactly(0.0)),
                spoilt: given(1).mean * (1.0 - after_success.mean),
            }
        };
        let hand_over_rate = rate * given(1).mean + (1.0 - rate) * given(0).mean;
        Self { fallback, hand_over_rate, ..direct }
    }

    /// As if the second step never mended anything.
    pub fn without_fallback(&self) -> Self {
        Self { fallback: Fallback::None, ..self.clone() }
    }

    /// The shares of tasks, by the teacher's outcome and then the first arm's.
    fn outcome_shares(&self) -> [[f64; 2]; 2] {
        let [wins, losses] = disagreement(self.abilities, self.sharpness);
        let solved = self.teacher_rate();
        [[1.0 - solved - wins, wins], [losses, solved - losses]]
            .map(|shares| shares.map(|share| share.max(1e-9)))
    }

    /// The ability that the first arm needs, with a second step so many deviations better than
    /// it is expected to be.
    fn needed(&self, ratio: f64, teacher: f64, deviations: f64) -> f64 {
        let solved = logistic(teacher);
        let rate = match self.fallback {
            Fallback::None => ratio * solved,
            Fallback::Other { mended, spoilt } => {
                let mended = mended.shifted(deviations);
                (ratio * solved - mended) / (1.0 - spoilt - mended).max(1e-6)
            }
            Fallback::Teacher { losses, wins } => {
                let lost = 1.0 - losses.shifted(deviations);
                let won = 1.0 - wins.shifted(-deviations / 2.0);
                // Solves slack + won * wins - lost * losses = 0 for wins - losses, where the
                // square of wins + losses is that of the difference plus that of equal arms.
                let slack = (1.0 - ratio) * solved;
                let equal = 2.0 * solved * (1.0 - solved) / self.sharpness;
                let root = (slack.powi(2) + lost * won * equal.powi(2)).sqrt();
                solved - (slack * (won + lost) + (won - lost) * root) / (2.0 * lost * won).max(1e-9)
            }
        };
        log_odds(rate.clamp(1e-3, 1.0 - 1e-9))
    }

    /// Of the policy's success rate over `ratio` times the teacher's.
    pub fn margin(&self, ratio: f64) -> Margin {
        let [first, teacher] = self.abilities;
        let needed = self.needed(ratio, teacher, 0.0);
        let slope = ((self.needed(ratio, teacher + 0.1, 0.0) - needed) / 0.1).clamp(0.0, 2.0);
        let variance =
            self.variances[0] - 2.0 * slope * self.covariance + slope * slope * self.variances[1];
        let arm_variance = variance.max(1e-9);
        let chance =
            |needed: f64| logistic(LOG_ODDS_PER_DEVIATION * (first - needed) / arm_variance.sqrt());
        if matches!(self.fallback, Fallback::None) {
            return Margin {
                probability: chance(needed),
                slope,
                arm_variance,
                fallback_variance: 0.0,
            };
        }
        let needs = DEVIATIONS.map(|(deviations, _)| self.needed(ratio, teacher, deviations));
        let chances =
            needs.iter().zip(DEVIATIONS).map(|(needed, (_, weight))| weight * chance(*needed));
        let deviation = ((needs[1] - needs[3]) / 2.0).clamp(-1.0, 1.0);
        Margin {
            probability: chances.sum(),
            slope,
            arm_variance,
            fallback_variance: deviation.powi(2),
        }
    }

    /// The expected success rates where the teacher fails, and where it succeeds.
    pub fn expected_rates(&self) -> [f64; 2] {
        let [[neither, won], [lost, both]] = self.outcome_shares();
        let [unsolved, solved] = match self.fallback {
            Fallback::None => [won, both],
            Fallback::Teacher { losses, wins } => {
                [won * (1.0 - wins.mean), both + lost * losses.mean]
            }
            Fallback::Other { mended, spoilt } => {
                // A second step mends first what the teacher solves.
                let gained = mended.mean * (neither + lost);
                let regained = gained.min(lost * (0.5 + mended.mean / 2.0));
                [won * (1.0 - spoilt) + gained - regained, both * (1.0 - spoilt) + regained]
            }
        };
        [unsolved / (neither + won), solved / (lost + both)].map(|rate| rate.min(1.0))
    }

    pub fn teacher_rate(&self) -> f64 {
        logistic(self.abilities[1])
    }

    pub fn expected_ratio(&self) -> f64 {
        let [unsolved, solved] = self.expected_rates();
        solved + unsolved * (1.0 - self.teacher_rate()) / self.teacher_rate()
    }

    /// The ratio that is reached with this chance.
    pub fn ratio_reached(&self, chance: f64) -> f64 {
        let mut range = 0.0..8.0;
        for _ in 0..24 {
            let middle = (range.start + range.end) / 2.0;
            if self.margin(middle).probability >= chance {
                range.start = middle;
            } else {
                range.end = middle;
            }
        }
        range.start
    }
}
