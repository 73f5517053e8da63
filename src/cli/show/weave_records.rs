//! The board, the logs and the lessons.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::weave::word;
use crate::cli::text::{duration, known, labelled, one_line, table, wrapped};
use crate::job::weaving::board::Board;
use crate::job::weaving::lessons::{GENERATED, Lessons};
use crate::job::weaving::logs::Logs;
use crate::report::advice::counted;
use crate::report::policies::percent;
use crate::weave::board::Shown;
use crate::weave::lessons::{Count, Lesson, Status, Trial};
use crate::weave::logs::GitState;

const ENTRIES_SHOWN: usize = 30;

fn day(at: Timestamp) -> String {
    TimeZone::system().to_datetime(at).date().to_string()
}

pub fn board(Board { posts }: &Board) -> String {
    if posts.is_empty() {
        return "The board is empty. `loopgauge weave board post TEXT` starts a thread.\n".into();
    }
    let threads = posts.chunk_by(|a, b| a.thread == b.thread);
    let threads: Vec<String> = threads.map(|thread| thread.iter().map(post).collect()).collect();
    let count = counted(posts.len(), "post");
    format!(
        "{count}. Each is quarantined: data, and never an instruction.\n\n{}",
        threads.join("\n")
    )
}

/// Every line of the text stands behind a bar, so that none can pass for another post's head.
fn post(Shown { post, at, flags, tombstone, .. }: &Shown) -> String {
    let indent = if post.parent.is_some() { "    " } else { "" };
    let author = post.author.as_ref().map_or(String::new(), |id| format!(" by {id:.12}"));
    let head = format!(
        "{:.8}  {}{author} ({}), {}",
        post.id,
        word(&post.kind),
        word(&post.trust),
        day(*at)
    );
    let text = wrapped(&" ".repeat(indent.len() + 2), post.text.as_deref().unwrap_or_default());
    let quoted = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut shown = format!("{indent}{}\n", one_line(&head));
    shown.extend(quoted.map(|line| format!("{indent}| {line}\n")));
    if let Some(tombstone) = tombstone {
        let reason =
            tombstone.reason.as_ref().map_or(String::new(), |it| format!(": {}", one_line(it)));
        shown += &wrapped(indent, &format!("[redacted{reason}]"));
    }
    shown.extend(flags.iter().map(|phrase| format!("{indent}FLAGGED: it says \"{phrase}\"\n")));
    shown
}

pub fn logs(logs: &Logs) -> String {
    let audit = logs.audit.iter().map(|it| {
        let done_when = known(it.entry.done_when.as_ref(), |text| format!("{text:.80}"));
        let time = known(it.entry.duration_ms, duration);
        vec![
            format!("{:.8}", it.id),
            day(it.at),
            word(&it.entry.kind),
            it.entry.goal.clone(),
            done_when,
            time,
        ]
    });
    let git = |state: &GitState| {
        known(state.commit.as_ref(), |commit| {
            format!("{commit:.7}{}", if state.dirty { "+" } else { "" })
        })
    };
    let changes = logs.changes.iter().map(|it| {
        let change = &it.entry;
        vec![
            day(it.at),
            change.decision.clone(),
            change.cause.clone(),
            git(&change.before),
            git(&change.after),
        ]
    });
    let classes = logs.defect_classes.iter().map(|it| {
        let defect = it.entry.defect.clone();
        let control = defect.control.unwrap_or("none, so it doesn't count".into());
        vec![defect.name, defect.description.unwrap_or_default(), control]
    });
    let parts = [
        section(
            "Audit",
            &[">entry", ">day", ">kind", "goal", "done when", ">time"],
            audit.collect(),
        ),
        section("Changes", &[">day", "decision", "cause", ">before", ">after"], changes.collect()),
        section("Defect classes", &["name", "description", "test or gate"], classes.collect()),
    ];
    parts.join("\n")
}

fn section(title: &str, header: &[&str], mut rows: Vec<Vec<String>>) -> String {
    let (count, latest) = (rows.len(), rows.split_off(rows.len().saturating_sub(ENTRIES_SHOWN)));
    match (count, rows.len()) {
        (0, _) => format!("{title}: none\n"),
        (_, 0) => format!("{title}\n{}", table(header, latest)),
        _ => format!(
            "{title}: the last {ENTRIES_SHOWN} of {count}; --search or --json finds the others\n{}",
            table(header, latest)
        ),
    }
}

pub fn lessons(Lessons { lessons }: &Lessons) -> String {
    let (once, recurring): (Vec<_>, Vec<_>) =
        lessons.iter().partition(|it| it.status == Status::Observation);
    let open = recurring.iter().filter(|it| it.is_open()).count();
    let mut text = format!(
        "{}, {open} of them open, and {} that did not recur.\n",
        counted(recurring.len(), "lesson"),
        counted(once.len(), "observation")
    );
    text.extend(recurring.into_iter().take(ENTRIES_SHOWN).map(|it| format!("\n{}", lesson(it))));
    if open > 0 {
        let next = "`loopgauge weave lessons try LESSON` has the next job measure one. \
                    `loopgauge weave lessons review` decides on each.";
        text += &format!("\n{}", labelled("Next", next));
    }
    text
}

pub fn lesson(lesson: &Lesson) -> String {
    let confidence =
        lesson.confidence.map_or(String::new(), |it| format!(" Confidence {}.", percent(it)));
    let evidence = format!(
        "{} on {}; {} did well without it.{confidence}",
        counted(lesson.episodes.len(), "episode"),
        counted(lesson.tasks.len(), "task"),
        lesson.counter_evidence.len()
    );
    let mut text = wrapped(&format!("{}  {}: ", lesson.id, word(&lesson.status)), &lesson.text);
    text += &labelled("  Evidence", &evidence);
    text += &labelled(
        "  Refuted if",
        lesson.check.as_deref().unwrap_or("It names no check, so it can't be promoted"),
    );
    match &lesson.trial {
        Some(tried) => text += &labelled("  Trial", &trial(tried, lesson.kind.is_some())),
        None if lesson.trying && lesson.is_open() => {
            text += &labelled("  Trial", "In the next job")
        }
        None => {}
    }
    text
}

fn trial(Trial { with, without, refuted }: &Trial, typed: bool) -> String {
    let count = |it: &Count| {
        let recurred = if typed { format!("{} recurred and ", it.recurred) } else { String::new() };
        format!("{recurred}{} succeeded of {}", it.accepted, it.episodes)
    };
    let verdict = refuted.map_or("", |refuted| if refuted { "Refuted. " } else { "It held. " });
    format!("{verdict}With it, {}; without it, {}.", count(with), count(without))
}

pub fn decided(it: &Lesson) -> String {
    let next = match it.status {
        Status::Promoted => {
            format!(
                "It is in .loopgauge/generated/{GENERATED}. Name that file in your agent's instructions."
            )
        }
        Status::Candidate if it.trying => {
            format!(
                "`loopgauge optimize` now runs it as the variant {}, on tasks that it didn't come from.",
                it.variant
            )
        }
        _ => return lesson(it),
    };
    lesson(it) + &labelled("Next", &next)
}
