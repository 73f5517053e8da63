//! What analysts may answer, and the checks that it has to pass. It holds no time and no count.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MOST_ITEMS: usize = 8;
const MOST_RULES: usize = 4;
const MOST_LETTERS: usize = 400;

pub const FOR_A_PHASE: &str = "You are given what a user asked of a coding agent, and one phase of \
    its work as numbered rounds. Submit up to five findings about where the time went, each with \
    its cause, its rounds and one sentence. Name only rounds that you are given, and state no times.";
pub const FOR_A_REQUEST: &str = "You are given what a user asked of a coding agent, and the findings \
    of one analyst for each phase of its work. Join them into one sentence and up to five findings \
    for the whole request, each with its cause, its rounds and one sentence. Name only rounds that \
    you are given, state no times, and guess nothing about a phase whose findings are missing.";
pub const FOR_PATTERNS: &str = "You are given findings about where a coding agent's time went on \
    several numbered requests. Submit up to five patterns that wasted time. Each has a title, one \
    action that would prevent it, one to three short rules for the agent's instructions, and the \
    numbers of the requests that show it.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Cause {
    Necessary,
    Searching,
    Misunderstanding,
    Retrying,
    Environment,
    Slowness,
    Digression,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Finding {
    pub cause: Cause,
    pub rounds: Vec<i32>,
    pub what: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfPhase {
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OfRequest {
    pub explanation: String,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Pattern {
    pub title: String,
    pub action: String,
    pub rules: Vec<String>,
    pub requests: Vec<i32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patterns {
    pub patterns: Vec<Pattern>,
}

/// Each once, and in order.
pub fn distinct(numbers: &[i32]) -> Vec<usize> {
    let numbers = numbers.iter().filter_map(|number| usize::try_from(*number).ok());
    numbers.collect::<BTreeSet<_>>().into_iter().collect()
}

fn all_exist(numbers: &[i32], real: &RangeInclusive<usize>) -> bool {
    let exists = |number: &i32| usize::try_from(*number).is_ok_and(|it| real.contains(&it));
    !numbers.is_empty() && numbers.iter().all(exists)
}

fn is_line(text: &str) -> bool {
    !text.trim().is_empty()
        && text.chars().count() <= MOST_LETTERS
        && !text.contains(char::is_control)
}

fn hold(findings: &[Finding], rounds: &RangeInclusive<usize>) -> bool {
    findings.len() <= MOST_ITEMS
        && findings.iter().all(|it| all_exist(&it.rounds, rounds) && is_line(&it.what))
}

impl OfPhase {
    pub fn holds_for(&self, rounds: RangeInclusive<usize>) -> bool {
        hold(&self.findings, &rounds)
    }
}

impl OfRequest {
    pub fn holds_for(&self, rounds: RangeInclusive<usize>) -> bool {
        is_line(&self.explanation) && hold(&self.findings, &rounds)
    }
}

impl Patterns {
    pub fn holds_for(&self, requests: RangeInclusive<usize>) -> bool {
        let holds = |it: &Pattern| {
            all_exist(&it.requests, &requests)
                && (1..=MOST_RULES).contains(&it.rules.len())
                && it.rules.iter().chain([&it.title, &it.action]).all(|text| is_line(text))
        };
        self.patterns.len() <= MOST_ITEMS && self.patterns.iter().all(holds)
    }
}
