//! What an agent did, in amounts that can be shared out without losing any.

use std::iter::Sum;
use std::ops::AddAssign;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::experiment::money::Usd;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WorkDone {
    pub tool_calls: u64,
    /// Without the time spent waiting for the user.
    pub active_ms: u64,
    /// Of the calls that have a price.
    pub priced: Usd,
    /// Some call has none.
    pub unpriced: bool,
}

impl WorkDone {
    /// `None` where a figure would pass off unknown as zero.
    pub fn cost(&self) -> Option<Usd> {
        (self.priced > Usd::ZERO || !self.unpriced).then_some(self.priced)
    }

    /// Even parts. What doesn't divide goes to the first ones.
    pub fn shares(self, parts: usize) -> impl Iterator<Item = Self> {
        let parts = parts as u64;
        (0..parts).map(move |index| {
            let part = |whole: u64| whole / parts + u64::from(index < whole % parts);
            Self {
                tool_calls: part(self.tool_calls),
                active_ms: part(self.active_ms),
                priced: Usd::from_nanos(part(self.priced.nanos() as u64) as i64),
                unpriced: self.unpriced,
            }
        })
    }
}

impl AddAssign for WorkDone {
    fn add_assign(&mut self, other: Self) {
        self.tool_calls += other.tool_calls;
        self.active_ms += other.active_ms;
        self.priced += other.priced;
        self.unpriced |= other.unpriced;
    }
}

impl Sum for WorkDone {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut whole = Self::default();
        parts.for_each(|part| whole += part);
        whole
    }
}

impl Serialize for WorkDone {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Work", 4)?;
        fields.serialize_field("toolCalls", &self.tool_calls)?;
        fields.serialize_field("activeMs", &self.active_ms)?;
        fields.serialize_field("costUsd", &self.cost())?;
        fields.serialize_field("costComplete", &!self.unpriced)?;
        fields.end()
    }
}
