//! A model as the judge of each input, and as the writer of summaries.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::clauses::shortened;
use super::conversations::Conversations;
use super::judge_client::{AT_ONCE, JudgeClient, JudgeReply};
use super::questions::{Answer, INSTRUCTIONS, InputQuestion, Thresholds};
use super::requests::UserRequest;
use super::rules;
use super::steps::Conversation;
use super::summary::{self, Summary, needs_a_model};
use super::track::{Tracker, Tracking};
use crate::experiment::event::Event;
use crate::provider::questions;
use crate::runtime::environment::Environment;

const SUMMARISED_LETTERS: usize = 2_000;

pub async fn answer(
    client: &JudgeClient,
    question: &InputQuestion<'_>,
) -> Result<JudgeReply<Answer>> {
    let material = &[("step", &*question.material())];
    let asked =
        questions::Question { model: &client.terms.model, instructions: INSTRUCTIONS, material };
    client.ask(&asked, |answer| question.admits(answer)).await
}

/// Without a client, by the rules.
pub async fn track(
    reading: &Conversations,
    client: Option<&JudgeClient>,
    environment: &Environment,
) -> Result<Vec<Tracking>> {
    let Some(client) = client else { return Ok(reading.by_rules()) };
    // The latest sessions first: they matter most where the budget is short.
    let sessions = reading.conversations.iter().rev().map(|it| track_one(it, client));
    let mut trackings = each("Judging the sessions", sessions, environment).await?;
    trackings.reverse();
    Ok(trackings)
}

/// The rules answer what the model doesn't. Each question rests on the answers before it, so after
/// one that has to wait, the later ones would be paid for in vain.
async fn track_one(conversation: &Conversation, client: &JudgeClient) -> Result<Tracking> {
    let mut tracker = Tracker::new(conversation);
    let mut waits = false;
    while let Some(question) = tracker.question() {
        let reply = if waits { client.put_off() } else { answer(client, &question).await? };
        waits = matches!(reply, JudgeReply::Pending);
        let answer = reply.valid().unwrap_or_else(|| {
            client.count_stand_in();
            rules::judge(&question)
        });
        tracker.apply(&question, &question.ruling(&answer, Thresholds::default()));
    }
    Ok(tracker.finish())
}

pub async fn summarise(
    requests: &mut [UserRequest],
    client: &JudgeClient,
    environment: &Environment,
) -> Result<()> {
    let model = client.terms.summary_model.as_ref().unwrap_or(&client.terms.model);
    let long: Vec<&mut UserRequest> =
        requests.iter_mut().rev().filter(|it| needs_a_model(&it.words)).collect();
    let writing = long.into_iter().map(async |request| {
        let words = shortened(&request.words, SUMMARISED_LETTERS);
        let instructions = summary::INSTRUCTIONS;
        let material = &[("words", words.as_str())];
        let question = questions::Question { model, instructions, material };
        if let JudgeReply::Valid(Summary { line }) =
            client.ask(&question, |it: &Summary| it.keeps_to(&words)).await?
        {
            request.summary = line.trim().to_owned();
        }
        Ok(())
    });
    each("Summarising", writing, environment).await.map(drop)
}

/// A few at a time. The results keep their order.
pub async fn each<T>(
    doing: &'static str,
    work: impl ExactSizeIterator<Item = impl Future<Output = Result<T>>>,
    environment: &Environment,
) -> Result<Vec<T>> {
    let total = work.len();
    let mut done = Vec::new();
    let numbered = work.enumerate().map(async |(index, it)| anyhow::Ok((index, it.await?)));
    let mut running = stream::iter(numbered).buffer_unordered(AT_ONCE);
    while let Some(result) = running.try_next().await? {
        done.push(result);
        environment.emit(Event::Progress { doing, done: done.len(), total });
    }
    done.sort_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
