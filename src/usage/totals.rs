//! Calls, tokens and dollars, where some of the dollars may be unknown.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::experiment::bill::Tokens;
use crate::experiment::money::Usd;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub calls: u64,
    pub tokens: Tokens,
    /// Of the calls that have a price. `None` if there are calls, and none has.
    pub cost_usd: Option<Usd>,
    pub cost_complete: bool,
}

impl Default for Totals {
    fn default() -> Self {
        Self { calls: 0, tokens: Tokens::default(), cost_usd: Some(Usd::ZERO), cost_complete: true }
    }
}

impl Totals {
    pub fn of_call(tokens: Tokens, cost_usd: Option<Usd>) -> Self {
        Self { calls: 1, tokens, cost_usd, cost_complete: cost_usd.is_some() }
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        let cost_complete = self.cost_complete && other.cost_complete;
        let calls = self.calls + other.calls;
        let cost_usd = known_part([self.cost_usd, other.cost_usd]);
        *self = Self { calls, tokens: self.tokens + other.tokens, cost_usd, cost_complete };
    }
}

/// The sum of the known amounts, but unknown where that would pass off unknown as zero.
pub fn known_part(amounts: [Option<Usd>; 2]) -> Option<Usd> {
    let sum: Usd = amounts.into_iter().flatten().sum();
    (sum > Usd::ZERO || !amounts.contains(&None)).then_some(sum)
}
