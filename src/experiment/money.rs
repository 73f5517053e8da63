//! Dollars as whole nano-dollars, so that sums are exact.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const NANOS_PER_DOLLAR: f64 = 1e9;

/// An amount that is never negative. In JSON it is a number of dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Usd(i64);

impl Usd {
    pub const ZERO: Self = Self(0);
    /// Up to here, every amount survives the trip through a JSON number.
    pub const MAX_DOLLARS: f64 = 1e6;

    pub const fn from_nanos(nanos: i64) -> Self {
        Self(if nanos < 0 { 0 } else { nanos })
    }

    /// `None` unless `dollars` lies between 0 and [`Self::MAX_DOLLARS`].
    pub fn from_dollars(dollars: f64) -> Option<Self> {
        (0.0..=Self::MAX_DOLLARS).contains(&dollars).then(|| Self::nearest(dollars))
    }

    /// The nearest amount to a figure that we computed.
    pub fn nearest(dollars: f64) -> Self {
        Self::from_nanos((dollars * NANOS_PER_DOLLAR).round() as i64)
    }

    pub const fn nanos(self) -> i64 {
        self.0
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / NANOS_PER_DOLLAR
    }
}

impl Add for Usd {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Usd {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Stops at zero.
impl Sub for Usd {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self::from_nanos(self.0 - other.0)
    }
}

impl Sum for Usd {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// Cents, and more digits where cents would hide the amount.
impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = match self.0 {
            1..100_000 => 6,
            100_000..100_000_000 => 4,
            _ => 2,
        };
        f.pad(&format!("${:.digits$}", self.dollars()))
    }
}

impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.dollars())
    }
}

impl<'de> Deserialize<'de> for Usd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let dollars = f64::deserialize(deserializer)?;
        Self::from_dollars(dollars).ok_or_else(|| {
            de::Error::custom(format!("{dollars} is not an amount from 0 to 1,000,000 dollars"))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn small_amounts_keep_their_digits() {
        let shown = [0.0, 0.000_02, 0.0123, 0.5, 12.345_6].map(|d| Usd::nearest(d).to_string());
        assert_eq!(shown, ["$0.00", "$0.000020", "$0.0123", "$0.50", "$12.35"]);
    }

    #[test]
    fn only_real_amounts_are_accepted() {
        for dollars in [-0.01, f64::NAN, f64::INFINITY, 1e7] {
            assert_eq!(Usd::from_dollars(dollars), None);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn json_loses_no_nano_dollar(nanos in 0..=1_000_000_000_000_000_i64) {
            let json = serde_json::to_string(&Usd::from_nanos(nanos)).unwrap();
            prop_assert_eq!(serde_json::from_str::<Usd>(&json).unwrap().nanos(), nanos);
        }
    }
}
