//! Uncertain rates, carried as a mean and a variance.

use super::tally::Split;

/// The variance of a standard normal, over that of the logistic curve that is most like it.
pub const NORMAL_PER_LOGISTIC: f64 = 0.346;

pub fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

pub fn log_odds(chance: f64) -> f64 {
    (chance / (1.0 - chance)).ln()
}

/// A Beta distribution, as counts of yes and no that need not be whole.
pub fn prior(mean: f64, worth: f64) -> Split {
    Split { yes: mean * worth, no: (1.0 - mean) * worth }
}

pub fn normalised<const N: usize>(weights: [f64; N]) -> [f64; N] {
    let total: f64 = weights.iter().sum();
    weights.map(|weight| weight / total)
}

/// Bayes' rule over a few cases. None is ever ruled out beforehand.
pub fn posterior<const N: usize>(before: [f64; N], log_likelihoods: [f64; N]) -> [f64; N] {
    let best = log_likelihoods.into_iter().fold(f64::MIN, f64::max);
    normalised(std::array::from_fn(|case| {
        (before[case] + 1e-9) * (log_likelihoods[case] - best).exp()
    }))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub mean: f64,
    pub variance: f64,
}

impl Rate {
    pub const fn exactly(mean: f64) -> Self {
        Self { mean, variance: 0.0 }
    }

    /// The Beta posterior.
    pub fn after(prior: Split, seen: Split) -> Self {
        let worth = prior.total() + seen.total();
        let mean = (prior.yes + seen.yes) / worth;
        Self { mean, variance: mean * (1.0 - mean) / (worth + 1.0) }
    }

    /// One of `rates`, each with its chance.
    pub fn mixture(chances: &[f64], rates: &[Self]) -> Self {
        let expected = |of: &dyn Fn(&Self) -> f64| {
            chances.iter().zip(rates).map(|(chance, rate)| chance * of(rate)).sum::<f64>()
        };
        let mean = expected(&|rate| rate.mean);
        Self { mean, variance: expected(&|rate| rate.variance + (rate.mean - mean).powi(2)) }
    }

    /// `yes` with this rate and else `no`, all three being independent.
    pub fn choose(self, yes: Self, no: Self) -> Self {
        let (share, rest) = (self.mean, 1.0 - self.mean);
        Self {
            mean: share * yes.mean + rest * no.mean,
            variance: self.variance * (yes.mean - no.mean).powi(2)
                + (self.variance + share * share) * yes.variance
                + (self.variance + rest * rest) * no.variance,
        }
    }

    /// The rate so many standard deviations from its middle, taking its log-odds to be normal.
    pub fn shifted(self, deviations: f64) -> f64 {
        let mean = self.mean.clamp(1e-6, 1.0 - 1e-6);
        let spread = mean * (1.0 - mean);
        let variance = (self.variance / (spread * (spread - self.variance).max(1e-9))).min(4.0);
        let middle = log_odds(mean) * (1.0 + NORMAL_PER_LOGISTIC * variance).sqrt();
        logistic(middle + deviations * variance.sqrt())
    }
}
