//! Steps, and when one hands over to the next.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::id::PolicyId;
use super::money::Usd;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// One arm.
    Direct,
    /// An arm, then a dearer one if the visible checks fail.
    Guarded,
    /// As guarded, and also if the first arm reaches a cost cap.
    Capped,
    /// An arm, then the same arm afresh.
    Retry,
    /// An arm, then an arm that goes on from its tree.
    Repair,
}

impl Shape {
    pub const ALL: [Self; 5] =
        [Self::Direct, Self::Guarded, Self::Capped, Self::Retry, Self::Repair];
}

/// The tree that a step starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    #[default]
    Clean,
    Previous,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step<A> {
    pub arm: A,
    pub cap_usd: Option<Usd>,
    pub from: Start,
}

impl<A> Step<A> {
    pub fn clean(arm: A) -> Self {
        Self { arm, cap_usd: None, from: Start::Clean }
    }
}

/// `A` is whatever stands for an arm: the arm itself, its id or its number in a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy<A> {
    pub steps: Vec<Step<A>>,
}

impl<A> Policy<A> {
    pub fn direct(arm: A) -> Self {
        Self { steps: vec![Step::clean(arm)] }
    }

    pub fn map<B>(&self, to: impl Fn(&A) -> B) -> Policy<B> {
        let step =
            |step: &Step<A>| Step { arm: to(&step.arm), cap_usd: step.cap_usd, from: step.from };
        Policy { steps: self.steps.iter().map(step).collect() }
    }
}

impl<A: PartialEq> Policy<A> {
    pub fn shape(&self) -> Shape {
        match self.steps.as_slice() {
            [] | [_] => Shape::Direct,
            [first, ..] if first.cap_usd.is_some() => Shape::Capped,
            [_, second, ..] if second.from == Start::Previous => Shape::Repair,
            [first, second, ..] if first.arm == second.arm => Shape::Retry,
            _ => Shape::Guarded,
        }
    }
}

impl<A: Display> Policy<A> {
    /// Such as `small:cap=0.2,large` or `small,repair:large`. A shell takes it without quotes.
    pub fn id(&self) -> PolicyId {
        let name = |step: &Step<A>| {
            let repair = if step.from == Start::Previous { "repair:" } else { "" };
            let cap = step.cap_usd.map(|cap| format!(":cap={}", cap.dollars()));
            format!("{repair}{}{}", step.arm, cap.unwrap_or_default())
        };
        self.steps.iter().map(name).collect::<Vec<_>>().join(",").into()
    }
}

/// What an attempt would have cost if a cap had stopped it, or `None` if it would have finished.
///
/// The meter checks a cap before each request. With no `running_totals`, one per request, the
/// attempt is taken to stop exactly at the cap.
pub fn cost_at_cap(cost: Usd, running_totals: &[Usd], cap: Usd) -> Option<Usd> {
    match running_totals.split_last() {
        None => (cost > cap).then_some(cap),
        Some((_, earlier)) => earlier.get(earlier.partition_point(|total| *total < cap)).copied(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_stops_an_attempt_only_before_a_request() {
        let totals = [10, 25, 40].map(Usd::from_nanos);
        let stop = |cap| cost_at_cap(totals[2], &totals, Usd::from_nanos(cap)).map(Usd::nanos);
        assert_eq!([stop(5), stop(10), stop(20), stop(30)], [Some(10), Some(10), Some(25), None]);
    }

    #[test]
    fn ids_and_shapes_follow_from_the_steps() {
        let two = |first, second| Policy { steps: vec![first, second] };
        let capped = Step { cap_usd: Some(Usd::nearest(0.2)), ..Step::clean("small") };
        let repair = Step { from: Start::Previous, ..Step::clean("small") };
        let policies = [
            Policy::direct("small"),
            two(Step::clean("small"), Step::clean("large")),
            two(capped, Step::clean("large")),
            two(Step::clean("small"), Step::clean("small")),
            two(Step::clean("small"), repair),
        ];
        assert_eq!(policies.each_ref().map(Policy::shape), Shape::ALL);
        assert_eq!(
            policies.map(|policy| policy.id().to_string()),
            ["small", "small,large", "small:cap=0.2,large", "small,small", "small,repair:small"]
        );
    }
}
