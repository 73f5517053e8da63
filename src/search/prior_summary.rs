//! Reduces a table of results on other tasks to a few figures for each arm, which a plan can store.

use super::abilities::fit_abilities;
use super::gaussian::Gaussian;
use super::likelihood::{Sample, outcome};
use super::space::PriorResult;
use super::table::Table;

/// Wide enough to leave a prior's results as they are, and still finite for an arm that never won.
const ABILITY_SPREAD: f64 = 1.5;
const LOG_COST_SPREAD: f64 = 10.0;

/// `arms` are the job's numbers of the table's arms, each of which has an attempt.
pub fn summarise(table: &Table, arms: &[usize]) -> Vec<PriorResult> {
    if arms.len() < 2 {
        return Vec::new();
    }
    let of_task = |task: usize| {
        let columns = table.0.iter().enumerate();
        columns.flat_map(|(arm, it)| it[task].iter().map(move |run| outcome(arm, run))).collect()
    };
    let sample = &Sample::new(arms.len(), (0..table.tasks()).map(of_task).collect());
    let unrelated = |level: f64, spread: f64| {
        Gaussian::new(vec![0.0; sample.arms], |row, column| {
            level.powi(2) + f64::from(row == column) * spread.powi(2)
        })
    };
    let fit = fit_abilities(sample, &unrelated(ABILITY_SPREAD, ABILITY_SPREAD));
    let curvature = sample.success_curvature(&fit.abilities, fit.sharpness);
    let mut costs = unrelated(LOG_COST_SPREAD, LOG_COST_SPREAD);
    costs.observe(&sample.cost_measurements());
    let mut attempts = vec![0; sample.arms];
    sample.outcomes().for_each(|outcome| attempts[outcome.arm] += 1);
    let result = |(place, arm): (usize, &usize)| PriorResult {
        arm: *arm,
        attempts: attempts[place],
        ability: fit.abilities[place],
        ability_variance: 1.0 / curvature.information(place).max(ABILITY_SPREAD.powi(-2)),
        log_cost: costs.mean[place],
    };
    arms.iter().enumerate().map(result).collect()
}
