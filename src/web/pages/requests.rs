//! What was asked of the agents, and how it went.

use maud::{Markup, html};

use super::page::{NO_MATCH, NO_TRANSCRIPTS, Page, Rendered, head, share_of, warnings};
use crate::intent::requests::UserRequest;
use crate::web::data::{Halt, Visit};
use crate::web::parts::{empty, notes, section, unbroken};
use crate::web::tables::{Table, sheet};
use crate::wording::intent::{self as words, STATUSES};
use crate::wording::table::{TextTable, right};

const LONGEST_SUMMARY: usize = 200;
const SUMMARY_COLUMN: usize = 1;

fn cells(request: &UserRequest) -> Vec<String> {
    words::requests([request].into_iter(), LONGEST_SUMMARY).rows.remove(0)
}

/// A summary that leaves something out opens to the user's whole words.
fn row(table: &Table, request: &UserRequest) -> Markup {
    html! {
        tr {
            @for (column, text) in cells(request).iter().enumerate() {
                @if column == SUMMARY_COLUMN && !request.words.is_empty() && *text != request.words {
                    td { details { summary { (text) } blockquote { (request.words) } } }
                } @else { (table.cell(column, text, None)) }
            }
        }
    }
}

pub fn requests(visit: &Visit) -> Rendered {
    let filters = visit.filters;
    let here = filters.choice("repository", &["this"])?.is_some();
    let status = filters.choice("status", &STATUSES)?;
    let repository =
        visit.around().repository.main.file_name().unwrap_or_default().to_string_lossy();
    let form = filters.form(html! {
        (filters.worded_select("Repository", "repository", "any", &[("this", &repository)]))
        (filters.dates())
        (filters.select("Status", "status", "any", &STATUSES))
        (filters.search("Search", "search"))
    });
    let period = filters.period().map_err(|_| Halt::WrongField(form.clone()))?;
    let intent = visit.requests(here, period)?;
    let is_wanted = filters.finder("search");
    let found = intent.requests.iter().rev().filter(|it| {
        status.is_none_or(|status| words::status(it) == status)
            && [&it.summary, &it.words, &it.id, &it.session].iter().any(|text| is_wanted(text))
    });
    let found: Vec<_> = found.collect();
    let header = &words::requests([].into_iter(), LONGEST_SUMMARY).header;
    let table = Table { label: "Requests", header, filters: Some(filters) };
    let sorted = table.sorted(&found, |request, column| cells(request).remove(column));
    let (shown, pager) = filters.page(&sorted)?;
    let groups = [
        ("repository", &intent.by_repository),
        ("model", &intent.by_model),
        ("week", &intent.by_week),
    ];
    let body = html! {
        (head("Requests", &words::lead(&intent)))
        (form)
        @if intent.requests.is_empty() {
            (empty(NO_TRANSCRIPTS))
        } @else {
            (notes(words::notes(&intent).into_iter().chain([("Judge", words::RULES.into())])))
            @for switch in intent.adoptions.iter().rev() {
                @let (title, sides, caution) = words::switch(switch);
                h2 { (unbroken(&title)) } (sheet("Before and after", &spread(sides), None)) p.aside { (caution) }
            }
            (section("requests", &share_of(found.len(), intent.requests.len(), "request"), html! {
                @if shown.is_empty() { (empty(NO_MATCH)) } @else {
                    (table.around(html! { @for request in shown { (row(&table, request)) } }))
                }
                (pager)
            }))
            @for (name, rows) in groups {
                @let rows = rows.iter().map(|row| (row.key.as_str(), &row.stats));
                (section(name, &format!("By {name}"), sheet(name, &spread(words::figures(name, rows)), Some(filters))))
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
