//! What each reasoning effort usually does to a model's ability and cost.

/// Beside `max`: in log-odds of success, and in the logarithm of the cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effort {
    pub ability: f64,
    pub log_cost: f64,
}

/// An effort that is not known is taken to be near this one.
pub const HIGH: Effort = Effort { ability: -0.35, log_cost: -0.9 };

/// Returns diminish; costs don't.
const LADDER: [(&str, Effort); 8] = [
    ("none", Effort { ability: -2.4, log_cost: -2.8 }),
    ("minimal", Effort { ability: -2.1, log_cost: -2.6 }),
    ("low", Effort { ability: -1.4, log_cost: -2.1 }),
    ("medium", Effort { ability: -0.75, log_cost: -1.5 }),
    ("high", HIGH),
    ("xhigh", Effort { ability: -0.18, log_cost: -0.45 }),
    ("max", Effort { ability: 0.0, log_cost: 0.0 }),
    ("ultra", Effort { ability: 0.05, log_cost: 0.4 }),
];

impl Effort {
    pub fn named(name: &str) -> Option<Self> {
        LADDER.iter().find(|(known, _)| *known == name).map(|(_, effort)| *effort)
    }

    pub fn cost_over_high(self) -> f64 {
        (self.log_cost - HIGH.log_cost).exp()
    }
}
