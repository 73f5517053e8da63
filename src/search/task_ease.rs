//! How easy one task is, given its attempts.
//!
//! An attempt's log-odds of success are its arm's ability, times the sharpness, plus its task's
//! ease. The ease is normal among tasks, and is summed out over a few steps.

use std::f64::consts::TAU;

use super::gaussian::dot;
use super::moments::{NORMAL_PER_LOGISTIC, log_odds};

/// Steps this far apart, in log-odds, follow the logistic curve well,
const WIDE_STEP: f64 = 1.8;
/// and this many deviations hold nearly all tasks.
const WIDE_REACH: f64 = 3.5;
/// So many attempts that differ place the ease more finely than those steps could.
const ATTEMPTS_THAT_PLACE: usize = 4;
/// The steps then lie about its likeliest value, in deviations of what is left uncertain.
const NARROW_STEP: f64 = 1.2;
const NARROW_REACH: i32 = 4;
/// After so many attempts the weights are scaled up again, or they would reach zero.
const ATTEMPTS_PER_SCALING: usize = 32;

/// One attempt, as the model reads it.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The arm's place in the model.
    pub arm: usize,
    pub success: bool,
    pub cost: f64,
    /// How far a failure got, where that is known.
    pub progress: Option<f64>,
}

/// The standard deviation of the tasks' ease. At a `sharpness` of 1 all tasks are alike. At 3, two
/// equal arms disagree a third as often as if they were.
pub fn ease_spread(sharpness: f64) -> f64 {
    ((sharpness * sharpness - 1.0) / NORMAL_PER_LOGISTIC).sqrt()
}

#[derive(Clone, Default)]
struct Steps {
    /// What each multiplies an arm's odds by.
    factors: Vec<f64>,
    weights: Vec<f64>,
}

impl Steps {
    fn place(&mut self, centre: f64, step: f64, reach: i32, spread: f64) {
        let eases = (-reach..=reach).map(|index| centre + f64::from(index) * step);
        let weight =
            |ease: f64| step * (-(ease / spread).powi(2) / 2.0).exp() / spread / TAU.sqrt();
        self.factors.clear();
        self.factors.extend(eases.clone().map(f64::exp));
        self.weights.clear();
        self.weights.extend(eases.map(weight));
    }
}

/// Of one task at a time, among arms of given abilities.
pub struct TaskEase {
    /// Each arm's odds of success on a task of middling ease, and their logarithms.
    odds: Vec<f64>,
    log_odds: Vec<f64>,
    spread: f64,
    wide: Steps,
    steps: Steps,
    /// By attempt, then step.
    chances: Vec<f64>,
}

impl TaskEase {
    pub fn new(abilities: &[f64], sharpness: f64) -> Self {
        let spread = ease_spread(sharpness);
        let step = WIDE_STEP.min(0.8 * spread);
        let mut wide = Steps::default();
        wide.place(0.0, step, (WIDE_REACH * spread / step).ceil() as i32, spread);
        let log_odds: Vec<f64> =
            abilities.iter().map(|ability| (sharpness * ability).clamp(-15.0, 15.0)).collect();
        let odds = log_odds.iter().map(|log_odds| log_odds.exp()).collect();
        Self { odds, log_odds, spread, wide, steps: Steps::default(), chances: Vec::new() }
    }

    /// Turns to this task, and returns its log-likelihood.
    pub fn weigh(&mut self, task: &[Outcome]) -> f64 {
        let successes = task.iter().filter(|outcome| outcome.success).count();
        if task.len() >= ATTEMPTS_THAT_PLACE && (1..task.len()).contains(&successes) {
            let (ease, deviation) = self.likeliest(task, successes as f64);
            let step = (NARROW_STEP * deviation).min(WIDE_STEP);
            self.steps.place(ease, step, NARROW_REACH, self.spread);
        } else {
            self.steps.factors.clone_from(&self.wide.factors);
            self.steps.weights.clone_from(&self.wide.weights);
        }
        let Steps { factors, weights } = &mut self.steps;
        self.chances.resize(task.len() * factors.len(), 0.0);
        let mut rows = self.chances.chunks_mut(factors.len());
        let mut log_likelihood = 0.0;
        for outcomes in task.chunks(ATTEMPTS_PER_SCALING) {
            for (outcome, row) in outcomes.iter().zip(&mut rows) {
                let own = self.odds[outcome.arm];
                for ((chance, weight), factor) in row.iter_mut().zip(&mut *weights).zip(&*factors) {
                    let fails = 1.0 / (1.0 + own * factor);
                    *chance = own * factor * fails;
                    *weight *= if outcome.success { *chance } else { fails };
                }
            }
            let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            weights.iter_mut().for_each(|weight| *weight /= total);
            log_likelihood += total.ln();
        }
        log_likelihood
    }

    /// How probable each step is.
    pub fn weights(&self) -> &[f64] {
        &self.steps.weights
    }

    /// Each attempt's chance of success at each step.
    pub fn chances(&self) -> impl Iterator<Item = &[f64]> {
        self.chances.chunks(self.steps.weights.len())
    }

    pub fn expected(&self, by_step: &[f64]) -> f64 {
        dot(&self.steps.weights, by_step)
    }

    /// By Newton's method. Returns the ease and its standard deviation.
    fn likeliest(&self, task: &[Outcome], successes: f64) -> (f64, f64) {
        const MOST_STEPS: usize = 12;
        let attempts = task.len() as f64;
        let mean_ability = task.iter().map(|it| self.log_odds[it.arm]).sum::<f64>() / attempts;
        let mut ease = log_odds(successes / attempts) - mean_ability;
        let mut precision = 1.0;
        for count in 0..MOST_STEPS {
            let factor = ease.exp();
            precision = self.spread.powi(-2);
            let mut slope = successes - ease * precision;
            for outcome in task {
                let fails = 1.0 / (1.0 + self.odds[outcome.arm] * factor);
                slope -= 1.0 - fails;
                precision += fails * (1.0 - fails);
            }
            let limit = 4.0 / (1.0 + count as f64 / 2.0);
            ease += (slope / precision).clamp(-limit, limit);
            if slope * slope < 0.1 * precision {
                break;
            }
        }
        (ease, precision.powf(-0.5))
    }
}
