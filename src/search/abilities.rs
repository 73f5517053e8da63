//! Fits the arms' abilities to a sample, and how sharply its tasks differ.

use super::gaussian::{Gaussian, Measurement, chances};
use super::likelihood::Sample;

/// Each sharpness that is weighed, and how common it is.
const SHARPNESSES: [(f64, f64); 6] =
    [(1.15, 0.1), (1.5, 0.3), (2.0, 0.25), (3.0, 0.2), (4.5, 0.1), (7.0, 0.05)];
pub const USUAL_SHARPNESS: f64 = 2.0;
const MOST_STEPS: usize = 12;
/// Newton's method overshoots where the likelihood is flat, so no step is longer.
const LONGEST_STEP: f64 = 1.0;

pub struct AbilityFit {
    pub abilities: Vec<f64>,
    pub sharpness: f64,
    /// What the sample says of the abilities near these, whatever was expected of them.
    pub measurements: Vec<Measurement>,
}

/// `expected` is of the sample's arms.
pub fn fit_abilities(sample: &Sample, expected: &Gaussian) -> AbilityFit {
    let rough = most_probable(sample, expected, expected.mean.clone(), USUAL_SHARPNESS, 0.3);
    let fits = SHARPNESSES
        .map(|(sharpness, share)| share.ln() + sample.log_likelihood(&rough.abilities, sharpness));
    let chances = chances(&fits);
    // Disagreement goes with the inverse, and it is what the uncertainty rests on.
    let inverse: f64 = chances.iter().zip(SHARPNESSES).map(|(chance, it)| chance / it.0).sum();
    most_probable(sample, expected, rough.abilities, 1.0 / inverse, 0.1)
}

fn most_probable(
    sample: &Sample,
    expected: &Gaussian,
    abilities: Vec<f64>,
    sharpness: f64,
    tolerance: f64,
) -> AbilityFit {
    let mut fit = AbilityFit { abilities, sharpness, measurements: Vec::new() };
    for step in 0..MOST_STEPS {
        let curvature = sample.success_curvature(&fit.abilities, sharpness);
        fit.measurements = curvature.measurements(&fit.abilities);
        let mut updated = expected.clone();
        updated.observe(&fit.measurements);
        let limit = LONGEST_STEP / (1.0 + step as f64 / 2.0);
        let mut longest: f64 = 0.0;
        for (ability, target) in fit.abilities.iter_mut().zip(&updated.mean) {
            longest = longest.max((target - *ability).abs());
            *ability += (target - *ability).clamp(-limit, limit);
        }
        if longest < tolerance {
            break;
        }
    }
    fit
}
