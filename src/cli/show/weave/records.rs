//! The board, the logs and the lessons.

use crate::cli::text::{labelled, one_line, tabled, wrapped};
use crate::weave::board::Shown;
use crate::weave::lessons::{Lesson, LessonStatus};
use crate::weave::records::board::Board;
use crate::weave::records::lessons::{GENERATED, Lessons};
use crate::weave::records::logs::Logs;
use crate::wording::figures::word;
use crate::wording::table::TextTable;
use crate::wording::weave::records as words;

const ENTRIES_SHOWN: usize = 30;

pub fn board(Board { posts }: &Board) -> String {
    let threads = posts.chunk_by(|a, b| a.thread == b.thread);
    let threads = threads.map(|thread| thread.iter().map(post).collect());
    [words::board(posts) + "\n"].into_iter().chain(threads).collect::<Vec<String>>().join("\n")
}

/// Every line of the text stands behind a bar, so that none can pass for another post's head.
fn post(whole: &Shown) -> String {
    let Shown { post, flags, tombstone, .. } = whole;
    let indent = if post.parent.is_some() { "    " } else { "" };
    let text = wrapped(&" ".repeat(indent.len() + 2), post.text.as_deref().unwrap_or_default());
    let quoted = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut shown = format!("{indent}{}\n", one_line(&words::post_head(whole)));
    shown.extend(quoted.map(|line| format!("{indent}| {line}\n")));
    shown.extend(tombstone.iter().map(|it| wrapped(indent, &one_line(&words::redacted(it)))));
    shown.extend(flags.iter().map(|phrase| format!("{indent}{}\n", words::flagged(phrase))));
    shown
}

pub fn logs(logs: &Logs) -> String {
    words::logs(logs).map(section).join("\n")
}

fn section((title, sheet): (&str, TextTable)) -> String {
    let count = sheet.rows.len();
    let latest = tabled(sheet.reversed().first(ENTRIES_SHOWN).reversed());
    match count {
        0 => format!("{title}: none\n"),
        1..=ENTRIES_SHOWN => format!("{title}\n{latest}"),
        _ => format!(
            "{title}: the last {ENTRIES_SHOWN} of {count}; --search or --json finds the others\n{latest}"
        ),
    }
}

pub fn lessons(Lessons { lessons }: &Lessons) -> String {
    let recurring = || lessons.iter().filter(|it| it.status != LessonStatus::Observation);
    let mut text = words::lessons(lessons) + "\n";
    text.extend(recurring().take(ENTRIES_SHOWN).map(|it| format!("\n{}", lesson(it))));
    if recurring().any(Lesson::is_open) {
        let next = "`loopgauge weave lessons try LESSON` has the next job measure one. \
                    `loopgauge weave lessons review` decides on each.";
        text += &format!("\n{}", labelled("Next", next));
    }
    text
}

pub fn lesson(lesson: &Lesson) -> String {
    let mut text = wrapped(&format!("{}  {}: ", lesson.id, word(&lesson.status)), &lesson.text);
    let notes = words::lesson(lesson).into_iter();
    text.extend(notes.map(|(label, note)| labelled(&format!("  {label}"), &note)));
    text
}

pub fn decided(it: &Lesson) -> String {
    let next = match it.status {
        LessonStatus::Promoted => {
            format!(
                "It is in .loopgauge/generated/{GENERATED}. Name that file in your agent's instructions."
            )
        }
        LessonStatus::Candidate if it.trying => {
            format!(
                "`loopgauge optimize` now runs it as the variant {}, on tasks that it didn't come from.",
                it.variant
            )
        }
        _ => return lesson(it),
    };
    lesson(it) + &labelled("Next", &next)
}
