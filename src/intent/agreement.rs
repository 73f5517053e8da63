//! How often a judge agrees with labels.
//!
//! The labels, not the judge, move the tracker. So one miss causes no second one, and a sweep of
//! the thresholds asks nothing again.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::labels::{Label, Labels};
use super::questions::{Answer, InputQuestion, Relation, Thresholds};
use super::rules;
use super::steps::{Conversation, ConversationStep, InputKind};
use super::track::Tracker;

const SWEPT: [f64; 8] = [0.3, 0.4, 0.5, 0.6, 0.65, 0.7, 0.8, 0.9];

pub struct Case<'a> {
    pub question: InputQuestion<'a>,
    pub label: &'a Label,
    steps: &'a [ConversationStep],
}

/// The question for each labelled input. The rules stand in for a missing label.
pub fn cases<'a>(conversation: &'a Conversation, labels: &'a Labels) -> Vec<Case<'a>> {
    let mut tracker = Tracker::new(conversation);
    let steps = &*conversation.steps;
    let mut cases = vec![];
    while let Some(question) = tracker.question() {
        let label = labels.get(&question.step.id);
        let by_rules = || question.ruling(&rules::judge(&question), Thresholds::default());
        tracker.apply(&question, &label.map_or_else(by_rules, |it| it.ruling(&question, steps)));
        cases.extend(label.map(|label| Case { question, label, steps }));
    }
    cases
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Score {
    pub agreed: usize,
    /// What always answering the commonest of these very labels would agree on.
    pub commonest: usize,
    pub of: usize,
}

/// Focus and relations are scored only where a request was open.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scores {
    pub new_requests: Score,
    pub focus: Score,
    pub relations: Score,
}

#[derive(Clone, Debug, Serialize)]
pub struct Swept {
    /// For choices and for yes or no alike.
    pub threshold: f64,
    #[serde(flatten)]
    pub scores: Scores,
}

/// Answers in terms that compare across inputs: a request is how recent its opening input is
/// among the open ones, or `None` if it isn't among them.
struct Reply {
    new: usize,
    focus: BTreeSet<Option<usize>>,
    relation: Option<(Relation, Option<usize>)>,
}

impl Case<'_> {
    fn recency(&self, opener: &str) -> Option<usize> {
        let mut openers: Vec<usize> = self.question.open.iter().map(|it| it.opened_by).collect();
        openers.dedup();
        openers.iter().position(|step| self.steps[*step].id == opener)
    }

    fn labelled(&self) -> Reply {
        let Label { new, focus, relation, .. } = self.label;
        Reply {
            new: *new,
            focus: focus.iter().map(|opener| self.recency(opener)).collect(),
            relation: relation.as_ref().map(|(relation, about)| (*relation, self.recency(about))),
        }
    }

    fn judged(&self, answer: &Answer, thresholds: Thresholds) -> Reply {
        let question = &self.question;
        let ruling = self.question.ruling(answer, thresholds);
        let recency = |place: usize| self.recency(&self.steps[question.open[place].opened_by].id);
        Reply {
            new: if question.step.kind == InputKind::Plan { 1 } else { ruling.new.len() },
            focus: ruling.advanced.iter().map(|place| recency(*place)).collect(),
            relation: ruling.relations.first().map(|(place, it)| (*it, recency(*place))),
        }
    }
}

pub fn scores(answered: &[(&Case, &Answer)], thresholds: Thresholds) -> Scores {
    let pairs = |with_open: bool| {
        let cases = answered.iter().filter(move |it| !with_open || !it.0.question.open.is_empty());
        cases.map(move |(case, answer)| (case.labelled(), case.judged(answer, thresholds)))
    };
    Scores {
        new_requests: score(pairs(false).map(|(label, judge)| (label.new, judge.new))),
        focus: score(pairs(true).map(|(label, judge)| (label.focus, judge.focus))),
        relations: score(pairs(true).map(|(label, judge)| (label.relation, judge.relation))),
    }
}

pub fn sweep(answered: &[(&Case, &Answer)]) -> Vec<Swept> {
    let at = |threshold| scores(answered, Thresholds { choice: threshold, yes: threshold });
    SWEPT.map(|threshold| Swept { threshold, scores: at(threshold) }).into()
}

/// The questions on which the judge and the label differ.
pub fn misses(case: &Case, answer: &Answer) -> Vec<&'static str> {
    let Scores { new_requests, focus, relations } =
        scores(&[(case, answer)], Thresholds::default());
    let all = [("new", new_requests), ("focus", focus), ("relation", relations)];
    all.into_iter().filter(|(_, score)| score.agreed < score.of).map(|(name, _)| name).collect()
}

fn score<T: Ord>(pairs: impl Iterator<Item = (T, T)>) -> Score {
    let (mut counts, mut agreed) = (BTreeMap::<T, usize>::new(), 0);
    for (label, judge) in pairs {
        agreed += usize::from(label == judge);
        *counts.entry(label).or_default() += 1;
    }
    Score {
        agreed,
        commonest: counts.values().copied().max().unwrap_or(0),
        of: counts.values().sum(),
    }
}
