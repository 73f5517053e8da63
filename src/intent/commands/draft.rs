//! `intent draft`: a request as a task for the optimizer.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::intent::conversations::Conversations;
use crate::intent::questions::Relation;
use crate::intent::requests::UserRequest;
use crate::project::samples::Sample;
use crate::system::git::Checkout;
use crate::tasks::tasks_file;
use crate::usage::sources::WorkingFolder;
use crate::weave::words::by_prefix;

pub struct Wanted {
    /// A request's id, or the start of it.
    pub request: String,
    pub reference: Option<String>,
    pub check: Option<String>,
    pub append: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskDraft {
    pub synthetic: bool,
    pub id: String,
    pub prompt: String,
    pub base: Option<String>,
    pub reference: Option<String>,
    pub check: Option<String>,
    pub flags: Vec<String>,
    /// As an item of `tasks.yaml`.
    pub yaml: String,
    pub added_to: Option<PathBuf>,
}

pub fn draft(
    wanted: &Wanted,
    requests: &[UserRequest],
    reading: &Conversations,
    around: &WorkingFolder,
) -> Result<TaskDraft> {
    let help =
        "`loopgauge intent --all` lists them. Give `draft` the same paths and the same judge";
    let request =
        by_prefix("request", &wanted.request.trim().to_lowercase(), requests, |it| &it.id)
            .map_err(|problem| problem.help(help))?;
    let checkout = Checkout::discover(&around.repository.top);
    let (reference, base) = match &wanted.reference {
        Some(revision) => (Some(checkout?.commit(revision)?), None),
        None => (None, checkout.ok().zip(request.opened_at).and_then(|(it, at)| it.commit_at(at))),
    };
    let doubts = [
        (
            reference.is_none() && wanted.check.is_none(),
            "nothing grades it yet: add the `reference` commit that solved it, or a `check`",
        ),
        (
            base.is_some(),
            "base is the last commit before the request; work that was not yet committed is missing",
        ),
        (
            base.is_none() && reference.is_none(),
            "no commit here is older than the request: set `base`",
        ),
        (
            Path::new(&request.repository) != around.repository.main,
            "its session ran in another folder",
        ),
        (
            reading
                .conversations
                .iter()
                .any(|it| it.steps.iter().skip(1).any(|step| request.id.starts_with(&step.id))),
            "it was asked in the middle of a conversation, and may lean on what came before",
        ),
    ];
    let sample = Sample {
        id: format!("request-{}", request.id),
        prompt: prompt(request, reading),
        base,
        reference,
        check: wanted.check.clone(),
        flags: doubts.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()).collect(),
        ..Sample::default()
    };
    let path = around.state.mined_tasks();
    if wanted.append {
        around.state.create()?;
        let changes = tasks_file::Changes { added: vec![sample.clone()], ..Default::default() };
        tasks_file::update(&path, &changes)?;
    }
    let yaml = tasks_file::entry(&sample, 0);
    let Sample { id, prompt, base, reference, check, flags, .. } = sample;
    let synthetic = reading.synthetic;
    let added_to = wanted.append.then_some(path);
    Ok(TaskDraft { synthetic, id, prompt, base, reference, check, flags, yaml, added_to })
}

/// With its refinements. A correction speaks of one agent's mistake, which the next may not make.
fn prompt(request: &UserRequest, reading: &Conversations) -> String {
    let refinements = request.follow_ups.iter().filter(|it| it.1 == Relation::Refinement);
    let added = refinements
        .map(|((index, step), _)| reading.conversations[*index].steps[*step].text.as_str());
    let prompt = Vec::from_iter([request.words.as_str()].into_iter().chain(added)).join("\n\n");
    if prompt.trim().is_empty() { request.summary.clone() } else { prompt }
}
