//! A job's attempts, as a list and one by one.

use maud::html;

use super::page::{NO_MATCH, Page, Rendered, attempt_links, head};
use crate::experiment::text::counted;
use crate::report::grid::GridOutcome;
use crate::weave::words::by_prefix;
use crate::web::attempt::attempt;
use crate::web::cache::problem;
use crate::web::data::{Halt, Visit};
use crate::web::grid::{NO_ATTEMPTS, mark, meaning};
use crate::web::parts::{empty, id, linked, table};
use crate::wording::figures::{compact, duration, known};
use crate::wording::table::{left, right};

pub fn list(visit: &Visit) -> Rendered {
    let book = visit.job_details()?;
    let filters = visit.filters;
    let all = &book.report.attempts;
    let link = attempt_links(&book.report);
    let arms: Vec<&str> = book.grid.arms.iter().map(|arm| arm.as_str()).collect();
    let results = GridOutcome::ALL.map(GridOutcome::name);
    let (arm, result) = (filters.choice("arm", &arms)?, filters.choice("result", &results)?);
    let is_wanted = filters.finder("task");
    let found = all.iter().rev().filter(|row| {
        arm.is_none_or(|arm| row.arm.as_str() == arm)
            && result.is_none_or(|result| GridOutcome::of(row).name() == result)
            && is_wanted(row.task.as_str())
    });
    let found: Vec<_> = found.collect();
    let (shown, pager) = filters.page(&found)?;
    let rows = html! {
        @for row in shown {
            @let outcome = GridOutcome::of(row);
            tr {
                td { (linked(link(&row.id), html! { span.id { (format!("{:.8}", row.id)) } })) }
                td { (mark(outcome, outcome.name())) }
                td { (row.task) }
                td { (id(row.arm.as_str())) }
                td.n { (row.compared_cost_usd) }
                td.n { (known(row.tokens, |tokens| compact(tokens.total()))) }
                td.n { (known(row.duration_ms, duration)) }
                td { @if let Some(card) = &row.card { small { (card.headline) } } }
            }
        }
    };
    let lede = format!(
        "{}, the latest first. A missed one failed, and passed the visible checks.",
        counted(all.len(), "attempt")
    );
    let header = [
        left("attempt"),
        left("result"),
        left("task"),
        left("arm"),
        right("cost"),
        right("tokens"),
        right("time"),
        left("card"),
    ];
    let body = html! {
        (head("Attempts", &lede))
        (filters.form(html! {
            (filters.input("Task", "search", "task"))
            (filters.select("Arm", "arm", "any", &arms))
            (filters.select("Result", "result", "any", &results))
        }))
        @if shown.is_empty() { (empty(if all.is_empty() { NO_ATTEMPTS } else { NO_MATCH })) } @else {
            (table("Attempts", &header, rows)) (pager)
        }
    };
    Ok(Page { synthetic: book.report.synthetic, body })
}

pub fn one(visit: &Visit, typed: &str) -> Rendered {
    let book = visit.job_details()?;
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
            @if let Some(teacher) = teacher { a href=[link(&teacher.id)] { "the teacher's attempt" } }
            @if let Some(parent) = &row.parent { a href=[link(parent)] { "the attempt that it repairs" } }
        }
        h1 { (row.task) }
        p.lede { "by " (row.arm) }
        @if let Some(reason) = &book.withheld { p.notice { (reason) } }
        (attempt(row, &attempt_details, 2))
    };
    Ok(Page { synthetic: book.report.synthetic, body })
}
