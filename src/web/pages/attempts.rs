//! A job's attempts, as a list and one by one.

use maud::html;

use super::page::{NO_MATCH, Page, Rendered, attempt_links, head, share_of};
use crate::report::document::AttemptRow;
use crate::report::grid::GridOutcome;
use crate::weave::words::by_prefix;
use crate::web::attempt::{COMPARED_COST, attempt};
use crate::web::cache::problem;
use crate::web::data::{Halt, Visit};
use crate::web::grid::{NO_ATTEMPTS, mark, meaning};
use crate::web::parts::{empty, explained, id, linked};
use crate::web::tables::Table;
use crate::wording::figures::{compact, duration, known};
use crate::wording::setups::ArmName;
use crate::wording::table::{left, right};
use crate::wording::weave::cards::in_words;

const RESULTS: [(&str, &str); 5] = [
    ("passed", "solved"),
    ("failed", "failed"),
    ("caught", "failed the project's tests"),
    ("missed", "failed, yet passed the project's tests"),
    ("no-evidence", "no result"),
];

fn has_result(row: &AttemptRow, result: &str) -> bool {
    match result {
        "failed" => row.success == Some(false),
        "caught" => GridOutcome::of(row) == GridOutcome::Caught,
        _ => GridOutcome::of(row).name() == result,
    }
}

fn cells(row: &AttemptRow) -> [String; 9] {
    [
        format!("{:.8}", row.id),
        meaning(GridOutcome::of(row)).into(),
        row.task.to_string(),
        row.arm.to_string(),
        row.cost_usd.to_string(),
        row.compared_cost_usd.to_string(),
        known(row.tokens, |tokens| compact(tokens.total())),
        known(row.duration_ms, duration),
        row.card.as_ref().map(in_words).unwrap_or_default(),
    ]
}

pub fn list(visit: &Visit) -> Rendered {
    let book = visit.job_details()?;
    let filters = visit.filters;
    let all = &book.report.attempts;
    let link = attempt_links(&book.report);
    let arms: Vec<&str> = book.grid.arms.iter().map(|arm| arm.as_str()).collect();
    let arm = filters.choice("arm", &arms)?;
    let result = filters.choice("result", &RESULTS.map(|(value, _)| value))?;
    let is_wanted = filters.finder("task");
    let found = all.iter().rev().filter(|row| {
        arm.is_none_or(|arm| row.arm.as_str() == arm)
            && result.is_none_or(|result| has_result(row, result))
            && is_wanted(row.task.as_str())
    });
    let found: Vec<_> = found.collect();
    let header = &[
        left("attempt"),
        left("result"),
        left("task"),
        left("setup"),
        right("paid"),
        right("compared cost"),
        right("tokens"),
        right("time"),
        left("card"),
    ];
    let table = Table { label: "Attempts", header, filters: Some(filters) };
    let sorted = table.sorted(&found, |row, column| cells(row)[column].clone());
    let (shown, pager) = filters.page(&sorted)?;
    let rows = html! {
        @for row in shown {
            @let [short_id, result, task, arm, figures @ .., card] = cells(row);
            tr {
                td { (linked(link(&row.id), html! { span.id { (short_id) } })) }
                td.result { (mark(GridOutcome::of(row), &result)) }
                td { (task) }
                td { (id(&arm)) }
                @for figure in figures { td.n { (figure) } }
                td { small { (card) } }
            }
        }
    };
    let body = html! {
        (head("Attempts", &format!("{}.", share_of(found.len(), all.len(), "attempt"))))
        (explained(&format!(
            "An attempt is one setup's try at one task. The compared cost is what it would cost {COMPARED_COST}. \
             Its card scores how the agent worked."
        )))
        (filters.form(html! {
            (filters.search("Task", "task"))
            (filters.select("Setup", "arm", "any", &arms))
            (filters.worded_select("Result", "result", "any", &RESULTS))
        }))
        @if shown.is_empty() { (empty(if all.is_empty() { NO_ATTEMPTS } else { NO_MATCH })) } @else {
            (table.around(rows)) (pager)
        }
    };
    Ok(Page { synthetic: book.report.synthetic, body })
}

pub fn one(visit: &Visit, typed: &str) -> Rendered {
    let book = visit.job_details_with(typed)?;
    let row = by_prefix("attempt", typed, &book.report.attempts, |row| row.id.as_str());
    let row = row.map_err(Halt::NotFound)?;
    let link = attempt_links(&book.report);
    let attempt_details =
        book.attempt_details().and_then(|read| read(row)).map_err(|error| problem(&error))?;
    let teacher = book.teacher_on(&row.task).filter(|teacher| teacher.id != row.id);
    let outcome = GridOutcome::of(row);
    let body = html! {
        p.eyebrow {
            (mark(outcome, meaning(outcome)))
            span { "attempt " (row.id) }
            @if let Some(teacher) = teacher { a href=[link(&teacher.id)] { "your current setup's attempt" } }
            @if let Some(parent) = &row.parent { a href=[link(parent)] { "the attempt that it repairs" } }
        }
        h1 { (row.task) }
        p.lede { "by " (ArmName::of(row.arm.as_str()).in_words()) }
        @if let Some(reason) = &book.withheld { p.notice { (reason) } }
        (attempt(row, &attempt_details, 2))
    };
    Ok(Page { synthetic: book.report.synthetic, body })
}
