//! What attempts say of their arms, once each task's own ease and size are set aside.

use super::evidence::Observation;
use super::gaussian::{Curvature, Measurement, add_scaled, dot};
use super::near_misses::NearMisses;
use super::task_ease::{Outcome, TaskEase};

/// Of what a task's attempts tell, at most this part goes to explain its ease.
const MOST_SHARED: f64 = 0.995;
/// Of the logarithm of a cost: between tasks, and between attempts at one task.
const TASK_COST_SPREAD: f64 = 0.45;
pub const ATTEMPT_COST_SPREAD: f64 = 0.4;

pub fn outcome(arm: usize, seen: &Observation) -> Outcome {
    Outcome { arm, success: seen.success, cost: seen.cost.dollars(), progress: seen.progress }
}

/// The attempts of `arms` arms, task by task.
pub struct Sample {
    pub arms: usize,
    pub tasks: Vec<Vec<Outcome>>,
    near_misses: NearMisses,
}

impl Sample {
    pub fn new(arms: usize, mut tasks: Vec<Vec<Outcome>>) -> Self {
        tasks.retain(|task| !task.is_empty());
        Self { near_misses: NearMisses::among(arms, &tasks), arms, tasks }
    }

    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.tasks.iter().flatten()
    }

    pub fn log_likelihood(&self, abilities: &[f64], sharpness: f64) -> f64 {
        let mut ease = TaskEase::new(abilities, sharpness);
        self.tasks.iter().map(|task| ease.weigh(task)).sum()
    }

    /// Of the successes' log-likelihood, at these abilities.
    pub fn success_curvature(&self, abilities: &[f64], sharpness: f64) -> Curvature {
        let mut ease = TaskEase::new(abilities, sharpness);
        let mut curvature = Curvature::flat(self.arms);
        let mut solved = Vec::new();
        let mut shares = Vec::new();
        for task in &self.tasks {
            ease.weigh(task);
            solved.clear();
            solved.resize(ease.weights().len(), 0.0);
            ease.chances().for_each(|chances| add_scaled(&mut solved, 1.0, chances));
            // The arms' chances rise together with the ease, so one direction holds what they share.
            let expected = ease.expected(&solved);
            let mut variance = 1e-12;
            for (solved, weight) in solved.iter_mut().zip(ease.weights()) {
                variance += weight * (*solved - expected).powi(2);
                *solved = weight * (*solved - expected);
            }
            shares.clear();
            let mut shared_part = 0.0;
            for (outcome, chances) in task.iter().zip(ease.chances()) {
                let surprise = f64::from(outcome.success) - ease.expected(chances);
                let noises = chances.iter().zip(ease.weights());
                let noise: f64 =
                    noises.map(|(chance, weight)| weight * chance * (1.0 - chance)).sum();
                let share = dot(&solved, chances) / variance.sqrt();
                curvature.slope[outcome.arm] += sharpness * surprise;
                curvature.add_information(outcome.arm, sharpness.powi(2) * noise);
                shares.push((outcome.arm, sharpness * share));
                shared_part += share * share / noise.max(1e-12);
            }
            // The steps' rounding could make it more than the whole, and the fit would run away.
            let scale = (MOST_SHARED / shared_part).min(1.0).sqrt();
            shares.iter_mut().for_each(|(_, share)| *share *= scale);
            curvature.remove_shared(&shares);
        }
        self.near_misses.add_to(&mut curvature, abilities);
        curvature
    }

    pub fn mean_cost(&self) -> f64 {
        let total: f64 = self.outcomes().map(|outcome| outcome.cost).sum();
        total / self.outcomes().count().max(1) as f64
    }

    /// Of the logarithms of the arms' costs.
    pub fn cost_measurements(&self) -> Vec<Measurement> {
        // An attempt that cost nothing would outweigh all others.
        let least = (0.02 * self.mean_cost()).max(1e-9);
        let log_cost = |outcome: &Outcome| outcome.cost.max(least).ln();
        let precision = ATTEMPT_COST_SPREAD.powi(-2);
        let mut curvature = Curvature::flat(self.arms);
        let mut shares = Vec::new();
        for task in &self.tasks {
            let of_task = precision * task.len() as f64 + TASK_COST_SPREAD.powi(-2);
            let size = precision * task.iter().map(log_cost).sum::<f64>() / of_task;
            for outcome in task {
                curvature.slope[outcome.arm] += precision * (log_cost(outcome) - size);
                curvature.add_information(outcome.arm, precision);
            }
            shares.clear();
            shares.extend(task.iter().map(|outcome| (outcome.arm, precision / of_task.sqrt())));
            curvature.remove_shared(&shares);
        }
        curvature.measurements(&vec![0.0; self.arms])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::moments::log_odds;

    fn sample(tasks: &[&[bool]]) -> Sample {
        let outcome = |(arm, success): (usize, &bool)| Outcome {
            arm,
            success: *success,
            cost: 1.0,
            progress: None,
        };
        let tasks = tasks.iter().map(|task| task.iter().enumerate().map(outcome).collect());
        Sample::new(2, tasks.collect())
    }

    #[test]
    fn an_ability_is_the_log_odds_of_the_success_rate_however_the_tasks_differ() {
        for sharpness in [1.1, 2.0, 7.0] {
            let rate = sample(&[&[true]]).log_likelihood(&[log_odds(0.75), 0.0], sharpness).exp();
            assert!((rate - 0.75).abs() < 0.012, "{sharpness}: {rate}");
        }
    }

    #[test]
    fn a_task_that_many_attempts_split_tells_little_of_their_common_level() {
        let attempt = |at: usize| Outcome { arm: 0, success: at < 24, cost: 1.0, progress: None };
        let sample = Sample::new(1, vec![(0..40).map(attempt).collect()]);
        // No more than one draw of the ease does.
        let most = 1.1 * (3.0 / crate::search::task_ease::ease_spread(3.0)).powi(2);
        for tenths in -20..20 {
            let at = |shift: f64| sample.log_likelihood(&[f64::from(tenths) / 10.0 + shift], 3.0);
            let information = (2.0 * at(0.0) - at(0.05) - at(-0.05)) / 0.0025;
            assert!((0.0..most).contains(&information), "{tenths}: {information}");
        }
    }

    #[test]
    fn the_slope_and_curvature_are_those_of_the_likelihood() {
        let sample = sample(&[&[true, true], &[true, false], &[false, false], &[true]]);
        let at = |second: f64| sample.log_likelihood(&[0.4, second], 2.0);
        let curvature = sample.success_curvature(&[0.4, 0.3], 2.0);
        let slope = (at(0.31) - at(0.29)) / 0.02;
        let information = (2.0 * at(0.3) - at(0.31) - at(0.29)) / 1e-4;
        assert!((curvature.slope[1] - slope).abs() < 1e-3, "{slope}");
        assert!((curvature.information(1) / information - 1.0).abs() < 0.01, "{information}");
    }
}
