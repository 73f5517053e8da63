//! What was asked of the agents, and how it went.

use maud::html;

use super::page::{NO_MATCH, Page, Rendered, head, warnings};
use crate::web::data::Visit;
use crate::web::parts::{empty, notes, section, sheet, unbroken};
use crate::wording::intent::{self as words, STATUSES};
use crate::wording::table::{TextTable, right};

const LONGEST_SUMMARY: usize = 200;

pub fn requests(visit: &Visit) -> Rendered {
    let filters = visit.filters;
    let here = filters.choice("repository", &["this"])?.is_some();
    let status = filters.choice("status", &STATUSES)?;
    let is_wanted = filters.finder("search");
    let intent = visit.requests(here, filters.period()?)?;
    let found = intent.requests.iter().rev().filter(|request| {
        status.is_none_or(|status| words::status(request) == status) && is_wanted(&request.summary)
    });
    let found: Vec<_> = found.collect();
    let (shown, pager) = filters.page(&found)?;
    let groups = [
        ("repository", &intent.by_repository),
        ("model", &intent.by_model),
        ("week", &intent.by_week),
    ];
    let body = html! {
        (head("Requests", &words::lead(&intent)))
        (filters.form(html! {
            (filters.select("Repository", "repository", "any", &["this"]))
            (filters.input("Since", "date", "since"))
            (filters.input("Until", "date", "until"))
            (filters.select("Status", "status", "any", &STATUSES))
            (filters.input("Search", "search", "search"))
        }))
        @if intent.requests.is_empty() {
            (empty("`loopgauge serve PATH` reads transcripts that are not in the agents' usual folders."))
        } @else {
            (notes(words::notes(&intent).into_iter().chain([("Judge", words::RULES.into())])))
            @for switch in intent.adoptions.iter().rev() {
                @let (title, sides, caution) = words::switch(switch);
                h2 { (unbroken(&title)) } (sheet("Before and after", &spread(sides))) p.aside { (caution) }
            }
            (section("requests", "The latest first", html! {
                @if shown.is_empty() { (empty(NO_MATCH)) }
                (sheet("Requests", &words::requests(shown.iter().copied(), LONGEST_SUMMARY)))
                (pager)
            }))
            @for (name, rows) in groups {
                @let rows = rows.iter().map(|row| (row.key.as_str(), &row.stats));
                (section(name, &format!("By {name}"), sheet(name, &spread(words::figures(name, rows)))))
            }
        }
        (warnings(&intent.warnings))
    };
    Ok(Page { synthetic: intent.synthetic, body })
}

/// The terminal saves room with three shares of rework in one column.
fn spread(TextTable { mut header, mut rows }: TextTable) -> TextTable {
    if let Some(at) = header.iter().position(|column| column.title.starts_with("rework")) {
        header.splice(at..=at, [right("rework: tools"), right("time"), right("cost")]);
        for row in &mut rows {
            let shares: Vec<String> = row[at].split_whitespace().map(String::from).collect();
            row.splice(at..=at, shares);
        }
    }
    TextTable { header, rows }
}
