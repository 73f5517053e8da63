//! Tasks by arms.

use maud::{Markup, html};

use super::parts::{Link, id, scroll};
use crate::report::document::AttemptRow;
use crate::report::grid::{GridOutcome, GridRow};
use crate::report::job_details::JobDetails;

pub const NO_ATTEMPTS: &str = "No attempt has ended yet.";

pub fn meaning(outcome: GridOutcome) -> &'static str {
    match outcome {
        GridOutcome::Passed => "passed",
        GridOutcome::Caught => "failed",
        GridOutcome::Missed => "failed unseen by the visible checks",
        GridOutcome::NoEvidence => "no evidence",
    }
}

/// So that colour is never the only sign.
fn sign(outcome: GridOutcome) -> &'static str {
    match outcome {
        GridOutcome::Passed => "✓",
        GridOutcome::Caught => "✕",
        GridOutcome::Missed => "!",
        GridOutcome::NoEvidence => "?",
    }
}

pub fn mark(outcome: GridOutcome, text: &str) -> Markup {
    html! { span.mark.(outcome.name()) { (sign(outcome)) " " (text) } }
}

fn chip(row: &AttemptRow, link: Link) -> Markup {
    let outcome = GridOutcome::of(row);
    html! {
        a.mark.(outcome.name()) href=[link(&row.id)] title=(meaning(outcome)) {
            (sign(outcome)) " " (row.compared_cost_usd) @if row.parent.is_some() { " ↻" }
        }
    }
}

pub fn key() -> Markup {
    html! {
        ul.key {
            @for outcome in GridOutcome::ALL { li { (mark(outcome, meaning(outcome))) } }
            li { "↻ a repair" }
        }
    }
}

pub fn grid<'a>(
    book: &JobDetails,
    rows: impl IntoIterator<Item = &'a GridRow>,
    link: Link,
) -> Markup {
    let table = html! {
        table.grid {
            thead { tr {
                th scope="col" { "task" }
                @for arm in &book.grid.arms {
                    th scope="col" {
                        @if arm.as_str() == book.report.teacher.as_str() { small { "teacher" } }
                        (id(arm.as_str()))
                    }
                }
            } }
            tbody {
                @for row in rows {
                    tr {
                        th scope="row" { (row.task) }
                        @for cell in &row.cells {
                            td { @for position in cell { (chip(&book.report.attempts[*position], link)) } }
                        }
                    }
                }
            }
        }
    };
    scroll("Tasks by arms", table)
}
