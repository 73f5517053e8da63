//! `intent eval`: a judge against labels.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::experiment::problem::Problem;
use crate::intent::agreement::{self, Case, Scores, Swept, misses, scores, sweep};
use crate::intent::conversations::Conversations;
use crate::intent::judge_client::{JudgeClient, JudgeReply, Judging};
use crate::intent::judging::{answer, each};
use crate::intent::labels::{self, Labels};
use crate::intent::questions::{Answer, Thresholds};
use crate::intent::rules;
use crate::project::files::read_text;
use crate::runtime::environment::Environment;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluation {
    pub synthetic: bool,
    pub judge: String,
    pub judging: Option<Judging>,
    /// The labelled inputs that were scored.
    pub inputs: usize,
    #[serde(flatten)]
    pub scores: Scores,
    pub splits: Vec<SplitScores>,
    pub sweep: Vec<Swept>,
    pub misses: Vec<Miss>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SplitScores {
    pub name: String,
    #[serde(flatten)]
    pub scores: Scores,
}

#[derive(Clone, Debug, Serialize)]
pub struct Miss {
    pub input: String,
    pub on: Vec<&'static str>,
}

pub fn load(path: &Path) -> Result<Labels> {
    let named =
        |it: Problem| Problem { message: format!("{}: {}", path.display(), it.message), ..it };
    Ok(labels::parse(&read_text(path)?).map_err(named)?)
}

/// The questions to score, with a warning for labels whose inputs were not found.
pub fn cases<'a>(
    reading: &'a Conversations,
    labels: &'a Labels,
    split: Option<&str>,
) -> Result<(Vec<Case<'a>>, Option<String>)> {
    let splits: BTreeSet<&str> = labels.values().map(|it| it.split.as_str()).collect();
    let split = split.map(str::to_lowercase);
    if let Some(split) = split.as_deref().filter(|it| !splits.contains(it)) {
        let help = format!("the labels have: {}", Vec::from_iter(splits).join(", "));
        return Err(Problem::input(format!("no label is in the split `{split}`"))
            .help(help)
            .into());
    }
    let (mut cases, mut seen) = (Vec::new(), HashSet::new());
    for conversation in &reading.conversations {
        let places: HashMap<&String, usize> =
            conversation.steps.iter().map(|it| &it.id).zip(0..).collect();
        for case in agreement::cases(conversation, labels) {
            let id = &case.question.step.id;
            let row = case.label.row;
            if let Some(stray) =
                case.label.named().find(|it| places.get(it).is_none_or(|at| *at >= places[id]))
            {
                let message =
                    format!("row {row} of the labels: {stray} is no earlier input of its session");
                return Err(Problem::input(message).into());
            }
            cases.extend(seen.insert(id).then_some(case));
        }
    }
    let is_chosen = |name: &String| split.as_ref().is_none_or(|split| split == name);
    cases.retain(|case| is_chosen(&case.label.split));
    if cases.is_empty() {
        let help =
            "name their transcripts after the labels; `loopgauge intent steps` lists the ids";
        return Err(Problem::input("none of the labelled inputs was found").help(help).into());
    }
    let lost = labels.iter().filter(|(id, label)| !seen.contains(id) && is_chosen(&label.split));
    let lost: BTreeSet<u64> = lost.map(|(_, label)| label.row).collect();
    let warning = lost.first().map(|first| {
        format!("labels whose inputs were not found: {}, the first in row {first}", lost.len())
    });
    Ok((cases, warning))
}

/// An unusable answer counts as none. A question that has to wait is left out.
pub async fn evaluate(
    reading: &Conversations,
    (cases, warning): (Vec<Case<'_>>, Option<String>),
    client: Option<&JudgeClient>,
    environment: &Environment,
) -> Result<Evaluation> {
    let replies = match client {
        Some(client) => {
            each("Judging", cases.iter().map(|it| answer(client, &it.question)), environment)
                .await?
        }
        None => cases.iter().map(|it| JudgeReply::Valid(rules::judge(&it.question))).collect(),
    };
    let none = Answer::default();
    let answered = cases.iter().zip(&replies).filter_map(|(case, reply)| match reply {
        JudgeReply::Valid(answer) => Some((case, answer)),
        JudgeReply::Unusable => Some((case, &none)),
        JudgeReply::Pending => None,
    });
    let answered: Vec<(&Case, &Answer)> = answered.collect();
    let names: BTreeSet<&String> = answered.iter().map(|(case, _)| &case.label.split).collect();
    let split = |name: &String| {
        let own: Vec<_> = answered.iter().filter(|it| it.0.label.split == *name).copied().collect();
        SplitScores { name: name.clone(), scores: scores(&own, Thresholds::default()) }
    };
    let miss = |(case, answer): &(&Case, &Answer)| Miss {
        input: case.question.step.id.clone(),
        on: misses(case, answer),
    };
    Ok(Evaluation {
        synthetic: reading.synthetic,
        judge: client.map_or(rules::NAME, |it| &it.terms.model).into(),
        judging: client.map(JudgeClient::finish).transpose()?,
        inputs: answered.len(),
        scores: scores(&answered, Thresholds::default()),
        splits: names.into_iter().map(split).collect(),
        sweep: sweep(&answered),
        misses: answered.iter().map(miss).filter(|it| !it.on.is_empty()).collect(),
        warnings: reading.warnings.iter().cloned().chain(warning).collect(),
    })
}
