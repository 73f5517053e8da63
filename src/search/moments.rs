//! Uncertain rates, carried as a mean and a variance.

use statrs::function::erf::erfc;

use super::tally::Split;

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

    /// That of the Beta distribution with this mean and variance.
    fn third_moment(self) -> f64 {
        let spread = self.mean * (1.0 - self.mean) + self.variance;
        if spread > 0.0 {
            2.0 * (1.0 - 2.0 * self.mean) * self.variance.powi(2) / spread
        } else {
            0.0
        }
    }
}

/// The chance that a policy's success rate is at least `ratio` times the teacher's, from its rates
/// on the tasks that the teacher solves and on those that it doesn't.
pub fn chance_of_ratio(teacher: Rate, on_solved: Rate, on_unsolved: Rate, ratio: f64) -> f64 {
    let margin = teacher.choose(Rate { mean: on_solved.mean - ratio, ..on_solved }, on_unsolved);
    let third_moment = teacher.mean.powi(3) * on_solved.third_moment()
        + (1.0 - teacher.mean).powi(3) * on_unsolved.third_moment()
        + (on_solved.mean - ratio - on_unsolved.mean).powi(3) * teacher.third_moment();
    let deviation = margin.variance.sqrt().max(1e-9);
    let zero = -margin.mean / deviation;
    // Rates near 0 or 1 are skewed, so fit a gamma distribution (Wilson and Hilferty's cube root).
    let skew = (third_moment / deviation.powi(3)).clamp(-2.0, 2.0);
    let normal = if skew.abs() < 1e-3 {
        zero
    } else {
        6.0 / skew * ((1.0 + skew * zero / 2.0).cbrt() - 1.0) + skew / 6.0
    };
    erfc(normal / std::f64::consts::SQRT_2) / 2.0
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// A Beta draw with whole parameters is an order statistic of uniform draws.
    fn draw(rng: &mut ChaCha8Rng, (yes, no): (usize, usize)) -> f64 {
        let mut uniform: Vec<f64> = (1..yes + no).map(|_| rng.random()).collect();
        *uniform.select_nth_unstable_by(yes - 1, f64::total_cmp).1
    }

    #[test]
    fn the_closed_form_agrees_with_simulation() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for betas in
            [[(12, 6), (18, 2), (2, 9)], [(30, 1), (30, 1), (1, 2)], [(5, 9), (9, 3), (2, 20)]]
        {
            let hits = (0..4000).filter(|_| {
                let [teacher, solved, unsolved] = betas.map(|beta| draw(&mut rng, beta));
                teacher * solved + (1.0 - teacher) * unsolved >= 0.95 * teacher
            });
            let simulated = hits.count() as f64 / 4000.0;
            let [teacher, solved, unsolved] = betas.map(|(yes, no)| {
                Rate::after(Split { yes: yes as f64, no: no as f64 }, Split::default())
            });
            let computed = chance_of_ratio(teacher, solved, unsolved, 0.95);
            assert!((computed - simulated).abs() < 0.035, "{betas:?}: {computed} {simulated}");
        }
    }
}
