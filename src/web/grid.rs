//! Tasks by arms.

use maud::{Markup, html};

use super::parts::{Link, id, scroll};
use crate::report::document::AttemptRow;
use crate::report::grid::{GridRow, Outcome};
use crate::report::job_details::Casebook;

pub const NO_ATTEMPTS: &str = "No attempt has ended yet.";

pub fn meaning(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Passed => "passed",
        Outcome::Caught => "failed",
        Outcome::Missed => "failed unseen by the visible checks",
        Outcome::NoEvidence => "no evidence",
    }
}

/// So that colour is never the only sign.
fn sign(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Passed => "✓",
        Outcome::Caught => "✕",
        Outcome::Missed => "!",
        Outcome::NoEvidence => "?",
    }
}

pub fn mark(outcome: Outcome, text: &str) -> Markup {
    html! { span.mark.(outcome.name()) { (sign(outcome)) " " (text) } }
}

fn chip(row: &AttemptRow, link: Link) -> Markup {
    let outcome = Outcome::of(row);
    html! {
        a.mark.(outcome.name()) href=[link(&row.id)] title=(meaning(outcome)) {
            (sign(outcome)) " " (row.compared_cost_usd) @if row.parent.is_some() { " ↻" }
        }
    }
}

pub fn key() -> Markup {
    html! {
        ul.key {
            @for outcome in Outcome::ALL { li { (mark(outcome, meaning(outcome))) } }
            li { "↻ a repair" }
        }
    }
}

pub fn grid<'a>(
    book: &Casebook,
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
