//! Takes results on other tasks into what is expected, and says how plausible they are.

use super::gaussian::{Gaussian, Measurement};
use super::likelihood::ATTEMPT_COST_SPREAD;
use super::space::PriorResult;

/// A prior's own level, of ability or of log cost, says nothing of this project's.
const LEVEL_SPREAD: f64 = 100.0;

/// How far an arm's standing differs between a prior's tasks and ours, as standard deviations.
#[derive(Clone, Copy, Debug)]
pub struct Drift {
    pub ability: f64,
    pub log_cost: f64,
}

/// A figure of a prior's: its arm's place in the model, its value and its variance.
type Figure = (usize, f64, f64);

/// Each of `priors` comes with its arm's place in `expected`. Returns what `borrow` does.
pub fn borrow_abilities(
    expected: &mut Gaussian,
    priors: &[(usize, &PriorResult)],
    drift: Drift,
) -> f64 {
    let figure = |(place, prior): &(usize, &PriorResult)| {
        (*place, prior.ability, prior.ability_variance + drift.ability.powi(2))
    };
    borrow(expected, &priors.iter().map(figure).collect::<Vec<_>>())
}

pub fn borrow_costs(
    expected: &mut Gaussian,
    priors: &[(usize, &PriorResult)],
    drift: Drift,
) -> f64 {
    let figure = |(place, prior): &(usize, &PriorResult)| {
        let variance = ATTEMPT_COST_SPREAD.powi(2) / prior.attempts as f64;
        (*place, prior.log_cost, variance + drift.log_cost.powi(2))
    };
    borrow(expected, &priors.iter().map(figure).collect::<Vec<_>>())
}

/// Takes the figures into what is expected. Returns the log-odds that they are about these arms,
/// as against being the same figures under other arms' names.
fn borrow(expected: &mut Gaussian, figures: &[Figure]) -> f64 {
    let size = expected.mean.len();
    let count = figures.len() as f64;
    let centre = figures.iter().map(|(_, value, _)| value).sum::<f64>() / count;
    let scatter = figures.iter().map(|(_, value, _)| (value - centre).powi(2)).sum::<f64>() / count;
    let measurement = |(place, value, variance): &Figure| {
        let mut weights = vec![0.0; size + 1];
        weights[*place] = 1.0 / variance.sqrt();
        weights[size] = weights[*place];
        Measurement { value: (value - centre) * weights[*place], weights }
    };
    let measurements: Vec<Measurement> = figures.iter().map(measurement).collect();
    let with_level = |mean: &[f64], covariance: &dyn Fn(usize, usize) -> f64| {
        let level = -mean.iter().sum::<f64>() / size as f64;
        Gaussian::new([mean, &[level]].concat(), |row, column| match row == size {
            true => f64::from(column == size) * LEVEL_SPREAD.powi(2),
            false => covariance(row, column),
        })
    };
    let mut related = with_level(&expected.mean, &|row, column| expected.covariance(row, column));
    let mut shuffled =
        with_level(&vec![0.0; size], &|row, column| f64::from(row == column) * (scatter + 0.1));
    let log_odds = related.observe(&measurements) - shuffled.observe(&measurements);
    *expected = related.leading(size);
    log_odds
}
