//! Several uncertain numbers that tell of each other.

/// A weighted sum of the numbers. Those past its end have no weight.
pub type Weights = [f64];

/// A multivariate normal distribution.
#[derive(Clone, Debug, Default)]
pub struct Gaussian {
    pub mean: Vec<f64>,
    /// Row by row.
    covariances: Vec<f64>,
}

/// A weighted sum that was seen, with a noise of variance 1.
#[derive(Clone, Debug)]
pub struct Measurement {
    pub weights: Vec<f64>,
    pub value: f64,
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

pub fn add_scaled(sums: &mut [f64], scale: f64, values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += scale * value;
    }
}

/// Turns logarithms of weights into chances that add up to 1.
pub fn chances(log_weights: &[f64]) -> Vec<f64> {
    let highest = log_weights.iter().copied().fold(f64::MIN, f64::max);
    let weights: Vec<f64> = log_weights.iter().map(|weight| (weight - highest).exp()).collect();
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

impl Gaussian {
    pub fn new(mean: Vec<f64>, covariance: impl Fn(usize, usize) -> f64) -> Self {
        let size = mean.len();
        let mut covariances = vec![0.0; size * size];
        for row in 0..size {
            for column in 0..=row {
                let value = covariance(row, column);
                covariances[row * size + column] = value;
                covariances[column * size + row] = value;
            }
        }
        Self { mean, covariances }
    }

    fn row(&self, row: usize) -> &[f64] {
        &self.covariances[row * self.mean.len()..][..self.mean.len()]
    }

    pub fn covariance(&self, row: usize, column: usize) -> f64 {
        self.row(row)[column]
    }

    /// The variance of `first - weight * second`.
    pub fn variance_of_gap(&self, first: usize, weight: f64, second: usize) -> f64 {
        let variance = self.covariance(first, first)
            - 2.0 * weight * self.covariance(first, second)
            + weight * weight * self.covariance(second, second);
        variance.max(0.0)
    }

    /// The first `size` numbers alone.
    pub fn leading(&self, size: usize) -> Self {
        Self::new(self.mean[..size].to_vec(), |row, column| self.covariance(row, column))
    }

    /// Each number's covariance with a weighted sum.
    pub fn covariances_with(&self, weights: &Weights) -> Vec<f64> {
        let mut sums = vec![0.0; self.mean.len()];
        for (row, weight) in weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
            add_scaled(&mut sums, *weight, self.row(row));
        }
        sums
    }

    /// Takes in the measurements, and returns the logarithm of how well it had predicted them.
    pub fn observe(&mut self, measurements: &[Measurement]) -> f64 {
        let mut fit = 0.0;
        for Measurement { weights, value } in measurements {
            let shared = self.covariances_with(weights);
            let variance = dot(weights, &shared).max(0.0) + 1.0;
            let surprise = value - dot(weights, &self.mean);
            add_scaled(&mut self.mean, surprise / variance, &shared);
            for (row, own) in self.covariances.chunks_mut(shared.len()).zip(&shared) {
                add_scaled(row, -own / variance, &shared);
            }
            fit -= (surprise * surprise / variance + variance.ln()) / 2.0;
        }
        fit
    }

    /// The distribution with the mean and covariances of a mixture.
    pub fn mixture(chances: &[f64], parts: &[Self]) -> Self {
        let mut mean = vec![0.0; parts[0].mean.len()];
        for (chance, part) in chances.iter().zip(parts) {
            add_scaled(&mut mean, *chance, &part.mean);
        }
        Self::new(mean.clone(), |row, column| {
            let about_the_mean = |part: &Self| {
                part.covariance(row, column)
                    + (part.mean[row] - mean[row]) * (part.mean[column] - mean[column])
            };
            chances.iter().zip(parts).map(|(chance, part)| chance * about_the_mean(part)).sum()
        })
    }

    /// One draw, from as many independent standard normal ones.
    pub fn draw(&self, normals: &[f64]) -> Vec<f64> {
        let mut drawn = self.mean.clone();
        let root = square_root(self.covariances.clone(), drawn.len());
        for ((_, row), normal) in root.iter().zip(normals) {
            add_scaled(&mut drawn, *normal, row);
        }
        drawn
    }
}

/// The slope and the curvature of a log-likelihood at one point.
pub struct Curvature {
    pub slope: Vec<f64>,
    /// The negative of the second derivatives, row by row.
    information: Vec<f64>,
}

impl Curvature {
    pub fn flat(size: usize) -> Self {
        Self { slope: vec![0.0; size], information: vec![0.0; size * size] }
    }

    pub fn information(&self, index: usize) -> f64 {
        self.information[index * self.slope.len() + index]
    }

    pub fn add_information(&mut self, index: usize, amount: f64) {
        self.information[index * self.slope.len() + index] += amount;
    }

    /// Of the difference between two of the numbers.
    pub fn add_gap_information(&mut self, first: usize, second: usize, amount: f64) {
        let size = self.slope.len();
        self.add_information(first, amount);
        self.add_information(second, amount);
        self.information[first * size + second] -= amount;
        self.information[second * size + first] -= amount;
    }

    /// Takes away what goes to explain an unknown that these numbers share, such as a task's ease.
    pub fn remove_shared(&mut self, shares: &[(usize, f64)]) {
        let size = self.slope.len();
        for (row, own) in shares {
            let row = &mut self.information[row * size..][..size];
            for (column, other) in shares {
                row[*column] -= own * other;
            }
        }
    }

    /// Independent measurements that say as much, if it was taken at `point`.
    pub fn measurements(self, point: &[f64]) -> Vec<Measurement> {
        let mut slope = self.slope;
        let rows = square_root(self.information, slope.len());
        let measurement = |(pivot, weights): (usize, Vec<f64>)| {
            let step = slope[pivot] / weights[pivot];
            add_scaled(&mut slope, -step, &weights);
            Measurement { value: dot(&weights, point) + step, weights }
        };
        rows.into_iter().map(measurement).collect()
    }
}

/// The rows of Cholesky's factor, each with its pivot. Directions without weight are left out.
fn square_root(mut matrix: Vec<f64>, size: usize) -> Vec<(usize, Vec<f64>)> {
    let mut rows = Vec::new();
    for pivot in 0..size {
        let diagonal = matrix[pivot * size + pivot];
        if diagonal < 1e-9 {
            continue;
        }
        let mut row = vec![0.0; size];
        add_scaled(&mut row[pivot..], 1.0 / diagonal.sqrt(), &matrix[pivot * size + pivot..]);
        for later in pivot + 1..size {
            add_scaled(&mut matrix[later * size + later..], -row[later], &row[later..]);
        }
        rows.push((pivot, row));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(got: &[f64], expected: &[f64]) {
        assert_eq!(got.len(), expected.len());
        let near = got.iter().zip(expected).all(|(got, expected)| (got - expected).abs() < 1e-9);
        assert!(near, "{got:?}");
    }

    #[test]
    fn a_measurement_of_one_number_moves_its_neighbour_by_their_covariance() {
        let mut pair =
            Gaussian::new(vec![0.0, 0.0], |row, column| if row == column { 1.0 } else { 0.5 });
        let fit = pair.observe(&[Measurement { weights: vec![1.0], value: 2.0 }]);
        assert_near(&pair.mean, &[1.0, 0.5]);
        assert_near(&pair.covariances, &[0.5, 0.25, 0.25, 0.875]);
        assert_near(&[fit], &[-1.0 - 2.0_f64.ln() / 2.0]);
    }

    #[test]
    fn measurements_from_a_curvature_give_newtons_step() {
        // Information [[3, -1], [-1, 3]] and a unit prior: (I + H) x = (6, 6) at x = (2, 2).
        let mut curvature = Curvature::flat(2);
        curvature.slope = vec![3.0, 7.0];
        curvature.add_information(0, 4.0);
        curvature.add_information(1, 4.0);
        curvature.remove_shared(&[(0, 1.0), (1, 1.0)]);
        let mut pair = Gaussian::new(vec![0.0, 0.0], |row, column| f64::from(row == column));
        pair.observe(&curvature.measurements(&[1.0, 0.0]));
        assert_near(&pair.mean, &[2.0, 2.0]);
    }

    #[test]
    fn a_mixture_is_as_wide_as_its_parts_and_the_gap_between_them() {
        let parts = [-1.0, 3.0].map(|mean| Gaussian::new(vec![mean], |_, _| 1.0));
        let mixed = Gaussian::mixture(&[0.5, 0.5], &parts);
        assert_near(&[mixed.mean[0], mixed.covariance(0, 0)], &[1.0, 5.0]);
    }
}
