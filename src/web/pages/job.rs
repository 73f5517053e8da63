//! A job's report and its grid, and the list of jobs.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::html;

use super::page::{NO_MATCH, Page, Rendered, attempt_links, head};
use crate::experiment::text::counted;
use crate::web::data::{Halt, Visit};
use crate::web::filters::Filters;
use crate::web::grid::{NO_ATTEMPTS, grid, key};
use crate::web::parts::{empty, table};
use crate::wording::figures::{UNKNOWN, known};
use crate::wording::report::verdict_name;
use crate::wording::table::{left, right};

pub const NO_JOB: &str =
    "There is no job yet. `loopgauge optimize` starts one, and it shows here as it runs.";
const TASKS_IN_THE_REPORT: usize = 12;

pub fn report(visit: &Visit) -> Rendered {
    let book = visit.job_details()?;
    let rows = &book.grid.rows;
    let link = attempt_links(&book.report);
    let tasks = html! {
        @if rows.is_empty() { (empty(NO_ATTEMPTS)) } @else {
            (key())
            (grid(&book, rows.iter().take(TASKS_IN_THE_REPORT), &link))
        }
        @if rows.len() > TASKS_IN_THE_REPORT {
            p { a href=(visit.filters.of_job().href("/tasks")) { "All " (counted(rows.len(), "task")) } }
        }
    };
    let body = crate::web::report::report(&book.report, tasks, &link);
    Ok(Page { synthetic: book.report.synthetic, body })
}

pub fn tasks(visit: &Visit) -> Rendered {
    let book = visit.job_details()?;
    let filters = visit.filters;
    let is_wanted = filters.finder("task");
    let split = filters.choice("results", &["split"])?;
    let all = &book.grid.rows;
    let rows =
        all.iter().filter(|row| is_wanted(row.task.as_str()) && (row.split || split.is_none()));
    let rows: Vec<_> = rows.collect();
    let (rows, pager) = filters.page(&rows)?;
    let lede = format!(
        "{} and {}. The results are split on {}.",
        counted(all.len(), "task"),
        counted(book.grid.arms.len(), "arm"),
        all.iter().filter(|row| row.split).count()
    );
    let body = html! {
        (head("Tasks by arms", &lede))
        (filters.form(html! {
            (filters.input("Task", "search", "task"))
            (filters.select("Results", "results", "any", &["split"]))
        }))
        @if rows.is_empty() { (empty(if all.is_empty() { NO_ATTEMPTS } else { NO_MATCH })) } @else {
            (key()) (grid(&book, rows.iter().copied(), &attempt_links(&book.report))) (pager)
        }
    };
    Ok(Page { synthetic: book.report.synthetic, body })
}

fn minute(at: Timestamp) -> String {
    TimeZone::system().to_datetime(at).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn jobs(visit: &Visit) -> Rendered {
    let jobs = visit.jobs()?;
    jobs.first().ok_or(Halt::NoJob)?;
    let (shown, pager) = visit.filters.page(&jobs)?;
    let rows = html! {
        @for job in shown {
            tr {
                td { a.id href=(Filters::default().with("job", job.job_id.as_str()).href("/")) { (job.job_id) } }
                td { (known(job.created_at.parse().ok(), minute)) }
                td { (job.status.name()) }
                td.n { (job.spend_usd) }
                td.n { (job.budget_usd) }
                td {
                    @match job.verdict.map(verdict_name) {
                        Some(verdict) => span.pill.(verdict) { (verdict) },
                        None => (UNKNOWN),
                    }
                    @if job.synthetic { " " small { "synthetic" } }
                }
            }
        }
    };
    let body = html! {
        (head("Jobs", &format!("{}, the latest first.", counted(jobs.len(), "job"))))
        (table("Jobs", &[left("job"), left("started"), left("status"), right("spend"), right("budget"), left("verdict")], rows))
        (pager)
    };
    Ok(Page { synthetic: jobs.iter().all(|job| job.synthetic), body })
}
