//! A model as the judge of each input, and as the writer of summaries.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::clauses::shortened;
use super::conversations::Reading;
use super::judge_client::{AT_ONCE, Asker, Reply};
use super::questions::{Answer, INSTRUCTIONS, Question, Thresholds};
use super::requests::Request;
use super::rules;
use super::steps::Conversation;
use super::summary::{self, Summary, needs_a_model};
use super::track::{Tracker, Tracking};
use crate::experiment::event::Event;
use crate::provider::questions;
use crate::runtime::environment::Environment;

const SUMMARISED_LETTERS: usize = 2_000;

pub async fn answer(asker: &Asker, question: &Question<'_>) -> Result<Reply<Answer>> {
    let material = &[("step", &*question.material())];
    let asked =
        questions::Question { model: &asker.terms.model, instructions: INSTRUCTIONS, material };
    asker.ask(&asked, |answer| question.admits(answer)).await
}

/// Without an asker, by the rules.
pub async fn track(
    reading: &Reading,
    asker: Option<&Asker>,
    environment: &Environment,
) -> Result<Vec<Tracking>> {
    let Some(asker) = asker else { return Ok(reading.by_rules()) };
    // The latest sessions first: they matter most where the budget is short.
    let sessions = reading.conversations.iter().rev().map(|it| track_one(it, asker));
    let mut trackings = each("Judging the sessions", sessions, environment).await?;
    trackings.reverse();
    Ok(trackings)
}

/// The rules answer what the model doesn't. Each question rests on the answers before it, so after
/// one that has to wait, the later ones would be paid for in vain.
async fn track_one(conversation: &Conversation, asker: &Asker) -> Result<Tracking> {
    let (mut tracker, mut waits) = (Tracker::new(conversation), false);
    while let Some(question) = tracker.question() {
        let reply = if waits { asker.put_off() } else { answer(asker, &question).await? };
        waits = matches!(reply, Reply::Pending);
        let answer = reply.valid().unwrap_or_else(|| {
            asker.count_stand_in();
            rules::judge(&question)
        });
        tracker.apply(&question, &question.ruling(&answer, Thresholds::default()));
    }
    Ok(tracker.finish())
}

pub async fn summarise(
    requests: &mut [Request],
    asker: &Asker,
    environment: &Environment,
) -> Result<()> {
    let model = asker.terms.summary_model.as_ref().unwrap_or(&asker.terms.model);
    let long: Vec<&mut Request> =
        requests.iter_mut().rev().filter(|it| needs_a_model(&it.words)).collect();
    let writing = long.into_iter().map(async |request| {
        let words = shortened(&request.words, SUMMARISED_LETTERS);
        let (instructions, material) = (summary::INSTRUCTIONS, &[("words", words.as_str())]);
        let question = questions::Question { model, instructions, material };
        if let Reply::Valid(Summary { line }) =
            asker.ask(&question, |it: &Summary| it.keeps_to(&words)).await?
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
    let (total, mut done) = (work.len(), Vec::new());
    let numbered = work.enumerate().map(async |(index, it)| anyhow::Ok((index, it.await?)));
    let mut running = stream::iter(numbered).buffer_unordered(AT_ONCE);
    while let Some(result) = running.try_next().await? {
        done.push(result);
        environment.emit(Event::Progress { doing, done: done.len(), total });
    }
    done.sort_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
