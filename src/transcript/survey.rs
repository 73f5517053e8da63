//! Reads many sessions in parallel, and sees to it that a call which several hold counts once.
//!
//! Only what `digest` makes of a transcript is kept. Copies are rare, so each session is first
//! digested as if it had none, and only those that turn out to have some are read again.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use rayon::prelude::*;

use super::neutral::{ThreadEvent, Transcript};
use super::session::{Detail, Session};

pub struct Survey<T> {
    /// In the order of the sessions.
    pub digests: Vec<T>,
    pub skipped_lines: u64,
    /// For the sessions that could not be read.
    pub warnings: Vec<String>,
}

/// One session's claim to a call. The least one wins: the first date, and then the session that
/// ended first, since a copy keeps its rows' times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    id: u64,
    at: Timestamp,
    session_ended: Option<Timestamp>,
    session: usize,
    thread: usize,
    entry: usize,
    output: u64,
}

enum Correction {
    Copied,
    /// A copy has the final count that this one lacks.
    Output(u64),
}

pub fn survey<T: Send>(
    sessions: &[Session],
    detail: Detail,
    digest: impl Fn(&Session, &Transcript) -> T + Sync,
) -> Survey<T> {
    let first_reading = |(index, session): (usize, &Session)| {
        let transcript = session.read(detail)?;
        // The meter saw each of an attempt's calls being paid for.
        let claims = if session.is_attempt() { Vec::new() } else { claims(index, &transcript) };
        Ok((digest(session, &transcript), transcript.skipped, claims))
    };
    let mut readings: Vec<std::io::Result<_>> =
        sessions.par_iter().with_max_len(1).enumerate().map(first_reading).collect();
    let all_claims = readings.iter_mut().flatten().flat_map(|it| std::mem::take(&mut it.2));
    let corrections = corrections(all_claims.collect());
    readings.par_iter_mut().with_max_len(1).enumerate().for_each(|(index, reading)| {
        let Some(corrections) = corrections.get(&index) else { return };
        *reading = sessions[index].read(detail).map(|mut transcript| {
            corrections.iter().for_each(|(claim, it)| correct(&mut transcript, claim, it));
            (digest(&sessions[index], &transcript), transcript.skipped, Vec::new())
        });
    });
    let mut survey = Survey { digests: Vec::new(), skipped_lines: 0, warnings: Vec::new() };
    for (session, reading) in sessions.iter().zip(readings) {
        match reading {
            Ok((digest, skipped, _)) => {
                survey.digests.push(digest);
                survey.skipped_lines += skipped;
            }
            Err(error) => {
                survey.warnings.push(format!("can't read {}: {error}", session.path().display()))
            }
        }
    }
    survey
}

fn claims(session: usize, transcript: &Transcript) -> Vec<Claim> {
    let session_ended = transcript.threads.iter().filter_map(|thread| thread.ended()).max();
    let mut claims = Vec::new();
    for (thread, entries) in transcript.threads.iter().map(|it| &it.entries).enumerate() {
        for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.copied) {
            let Some(call) = entry.call().filter(|call| call.id.is_some()) else { continue };
            let mut hasher = DefaultHasher::new();
            call.id.hash(&mut hasher);
            claims.push(Claim {
                id: hasher.finish(),
                at: entry.at.filter(|_| call.usage.is_some()).unwrap_or(Timestamp::MAX),
                session_ended,
                session,
                thread,
                entry: index,
                output: call.usage.as_ref().map_or(0, |usage| usage.tokens.output),
            });
        }
    }
    claims
}

/// By session.
fn corrections(mut claims: Vec<Claim>) -> HashMap<usize, Vec<(Claim, Correction)>> {
    claims.par_sort_unstable();
    let mut corrections: HashMap<usize, Vec<_>> = HashMap::new();
    for rivals in claims.chunk_by(|a, b| a.id == b.id) {
        let owner = rivals[0];
        let copies = &rivals[1..];
        let output = copies.iter().map(|copy| copy.output).max().filter(|it| *it > owner.output);
        let copied = copies.iter().map(|copy| (*copy, Correction::Copied));
        for correction in copied.chain(output.map(|output| (owner, Correction::Output(output)))) {
            corrections.entry(correction.0.session).or_default().push(correction);
        }
    }
    corrections
}

/// What led up to a copied call, and its tools' results, are copies too.
fn correct(transcript: &mut Transcript, claim: &Claim, correction: &Correction) {
    let Some(thread) = transcript.threads.get_mut(claim.thread) else { return };
    let Some((before, [entry, after @ ..])) = thread.entries.split_at_mut_checked(claim.entry)
    else {
        return;
    };
    if let Correction::Output(output) = correction {
        if let Some(usage) = entry.call_mut().and_then(|call| call.usage.as_mut()) {
            usage.tokens.output = *output;
        }
        return;
    }
    let lead_up = before.iter_mut().rev().take_while(|entry| entry.call().is_none());
    let results =
        after.iter_mut().take_while(|it| matches!(it.event, ThreadEvent::ToolResult { .. }));
    lead_up.chain([entry]).chain(results).for_each(|entry| entry.copied = true);
}
