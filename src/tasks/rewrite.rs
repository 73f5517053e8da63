//! Lets a model write a task's request from its change.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::change::{Edit, Parted};
use super::prompt::Prompt;
use crate::provider::meter::Pass;
use crate::provider::questions::{Question, ask};

const SHOWN_BYTES: usize = 60_000;
const INSTRUCTIONS: &str = "You are shown a commit: its message, and the lines that it added to \
    the source and to the tests. Write the request that an engineer would have needed to make this \
    change without seeing the tests. Say how the program should behave, with any exact wording \
    that the tests expect. Don't say how to implement it, quote no code, and don't mention tests.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    request: String,
}

/// An answer that quotes the solution is asked for again, and then given up.
pub async fn rewrite(pass: &Pass, model: &str, prompt: &Prompt, change: &Parted) -> Result<Prompt> {
    let (source, tests) = (added_lines(&change.source), added_lines(&change.tests));
    let question = Question {
        model,
        instructions: INSTRUCTIONS,
        material: &[("message", &prompt.request), ("source", &source), ("tests", &tests)],
    };
    let usable = |answer: &Answer| {
        !answer.request.trim().is_empty() && !prompt.leaks(&answer.request, change)
    };
    Ok(Prompt {
        request: ask(pass, &question, usable).await?.request.trim().to_owned(),
        ..prompt.clone()
    })
}

fn added_lines(edits: &[Edit]) -> String {
    let mut text = String::new();
    for edit in edits {
        text += &format!("{}\n", edit.path.display());
        text.extend(edit.added().into_iter().flat_map(|(_, line)| ["+", line, "\n"]));
    }
    text.truncate(text.floor_char_boundary(SHOWN_BYTES));
    text
}
