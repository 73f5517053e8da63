//! A request's rounds, numbered and grouped into phases: all that an analyst sees.

use std::collections::BTreeMap;

use serde::Serialize;

use super::clauses::shortened;
use super::requests::UserRequest;
use super::rounds::{Doing, Round};
use super::steps::Conversation;

const FEWEST_ROUNDS: usize = 6;
const MOST_ROUNDS: usize = 40;
/// Longer requests get longer phases, since each one costs a call.
const USUAL_PHASES: usize = 12;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkPhase {
    pub first_round: usize,
    pub last_round: usize,
    /// What most of its time went to.
    pub doing: Doing,
    pub active_ms: u64,
}

pub struct Timeline<'a> {
    /// Counted from 1. Each has the input that it follows, if it is the first to.
    rounds: Vec<(&'a Round, Option<&'a str>)>,
}

impl<'a> Timeline<'a> {
    /// A round that advanced other requests too is in theirs as well.
    pub fn of(request: &UserRequest, conversations: &'a [Conversation]) -> Self {
        let steps =
            request.worked_in.iter().map(|(index, step)| &conversations[*index].steps[*step]);
        let rounds = steps.flat_map(|step| {
            let rounds = step.rounds.iter().enumerate();
            rounds.map(|(index, round)| (round, (index == 0).then_some(step.text.as_str())))
        });
        Self { rounds: rounds.collect() }
    }

    /// The last round's number.
    pub fn count(&self) -> usize {
        self.rounds.len()
    }

    /// A phase ends at an input or where the kind of work changes, once it is long enough.
    pub fn phases(&self) -> Vec<WorkPhase> {
        let fewest = (self.count() / USUAL_PHASES).clamp(FEWEST_ROUNDS, MOST_ROUNDS);
        let mut phases = Vec::new();
        let mut first = 1;
        for last in 1..=self.count() {
            let length = last + 1 - first;
            let ends = self.rounds.get(last).is_none_or(|(next, input)| {
                let turns = input.is_some() || next.doing != self.phase(first, last).doing;
                let leaves_enough = input.is_some() || self.count() - last >= FEWEST_ROUNDS / 2;
                length >= MOST_ROUNDS || length >= fewest && turns && leaves_enough
            });
            if ends {
                phases.push(self.phase(first, last));
                first = last + 1;
            }
        }
        phases
    }

    fn phase(&self, first_round: usize, last_round: usize) -> WorkPhase {
        let mut times = BTreeMap::<Doing, u64>::new();
        for (round, _) in &self.rounds[first_round - 1..last_round] {
            *times.entry(round.doing).or_default() += round.active_ms;
        }
        let doing = times.iter().max_by_key(|it| it.1).map(|it| *it.0).unwrap_or_default();
        WorkPhase { first_round, last_round, doing, active_ms: times.values().sum() }
    }

    /// Of rounds that exist.
    pub fn active_ms(&self, numbers: &[usize]) -> u64 {
        numbers.iter().map(|number| self.rounds[number - 1].0.active_ms).sum()
    }

    pub fn evidence(&self, phase: &WorkPhase) -> String {
        let mut text = String::new();
        for number in phase.first_round..=phase.last_round {
            let (round, input) = self.rounds[number - 1];
            text.extend(input.map(|input| format!("user: {}\n", shortened(input, 300))));
            let at = round.at.map_or("an unknown time".into(), |at| at.strftime("%T").to_string());
            text += &format!("round {number} at {at}, {} s\n", round.active_ms.div_ceil(1000));
            text.extend(round.lines.iter().map(|line| format!("  {line}\n")));
        }
        text
    }
}
