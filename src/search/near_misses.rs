//! What failures say of their arms: where two fail one task, the abler tends to get further.
//!
//! Only the order within a task counts, since tasks differ in how much progress comes easily.

use super::gaussian::Curvature;
use super::moments::logistic;
use super::task_ease::Outcome;

/// The log-odds of getting further, per unit of ability.
const LEAD_PER_ABILITY: f64 = 0.9;

pub struct NearMisses {
    arms: usize,
    /// Row by row, how often one arm got further than another.
    leads: Vec<f64>,
}

impl NearMisses {
    pub fn among(arms: usize, tasks: &[Vec<Outcome>]) -> Self {
        let mut leads = vec![0.0; arms * arms];
        let mut failures: Vec<(usize, f64)> = Vec::new();
        for task in tasks {
            let failed = task.iter().filter(|outcome| !outcome.success);
            failures.clear();
            failures.extend(failed.filter_map(|outcome| Some((outcome.arm, outcome.progress?))));
            // The pairs of a task share their attempts, so together they count one less than those.
            let weight = 2.0 / failures.len() as f64;
            for (arm, progress) in &failures {
                for (behind, _) in failures.iter().filter(|other| other.1 < *progress) {
                    leads[arm * arms + behind] += weight;
                }
            }
        }
        Self { arms, leads }
    }

    pub fn add_to(&self, curvature: &mut Curvature, abilities: &[f64]) {
        for (index, leads) in self.leads.iter().enumerate().filter(|(_, leads)| **leads > 0.0) {
            let (ahead, behind) = (index / self.arms, index % self.arms);
            let expected = logistic(LEAD_PER_ABILITY * (abilities[ahead] - abilities[behind]));
            let surprise = leads * LEAD_PER_ABILITY * (1.0 - expected);
            curvature.slope[ahead] += surprise;
            curvature.slope[behind] -= surprise;
            curvature.add_gap_information(ahead, behind, surprise * LEAD_PER_ABILITY * expected);
        }
    }
}
