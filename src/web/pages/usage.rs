//! What the agents cost, and what they called.

use maud::html;

use super::page::{Page, Rendered, head, warnings};
use crate::experiment::text::counted;
use crate::inventory::bands::grouped;
use crate::usage::spending::By;
use crate::web::chart::percentage;
use crate::web::data::Visit;
use crate::web::parts::{cells, empty, notes, section, sheet, table, tiles};
use crate::wording::figures::{compact, cost, word};
use crate::wording::table::left;
use crate::wording::usage::{self as words, PRICES};

const GROUPINGS: [By; 6] = [By::Day, By::Week, By::Month, By::Model, By::Project, By::Session];

pub fn usage(visit: &Visit) -> Rendered {
    let filters = visit.filters;
    let names = GROUPINGS.map(|by| word(&by));
    let names = names.each_ref().map(String::as_str);
    let chosen = filters.choice("by", &names)?;
    let by = GROUPINGS.into_iter().zip(names).find(|(_, name)| chosen == Some(name));
    let usage = visit.usage(by.map(|(by, _)| by).unwrap_or_default(), filters.period()?)?;
    let (mut spending, weights) = words::spending(&usage);
    let mut rows: Vec<_> = spending.rows.iter().zip(weights).collect();
    if matches!(usage.by, By::Day | By::Week | By::Month) {
        rows.reverse();
    }
    let (shown, pager) = filters.page(&rows)?;
    let rows = html! {
        @for (row, weight) in shown {
            tr {
                (cells(&spending.header, row))
                td { svg.bar aria-hidden="true" { rect.c2 width=(percentage(*weight)) height="100%" {} } }
            }
        }
    };
    let is_priced = usage.totals.cost_usd.is_some();
    spending.header.push(left(if is_priced { "relative cost" } else { "" }));
    let totals = &usage.totals;
    let tokens = usage.totals.tokens;
    let fired: Vec<_> = words::invocations(&usage).collect();
    let body = html! {
        (head("Usage", &words::headline(&usage)))
        (filters.form(html! {
            (filters.select("By", "by", "day", &names))
            (filters.input("Since", "date", "since"))
            (filters.input("Until", "date", "until"))
        }))
        @if totals.calls == 0 {
            (empty("`loopgauge serve PATH` reads transcripts that are not in the agents' usual folders."))
        } @else {
            (tiles([
                ("Cost", cost(totals), "at API rates".into()),
                ("Calls", grouped(totals.calls), format!("in {}", counted(usage.sessions as usize, "session"))),
                ("Tokens in", compact(tokens.prompt()), format!("{} from the cache", compact(tokens.cache_read))),
                ("Tokens out", compact(tokens.output), "with reasoning".into()),
            ]))
            (table("Spending", &spending.header, rows)) (pager)
            (notes(words::expired_cache(&usage).into_iter().chain([("Prices", PRICES.into())])))
        }
        @if !fired.is_empty() {
            (section("fired", "What fired", html! { @for it in &fired { (sheet(&it.header[0].title, it)) } }))
        }
        (warnings(&usage.warnings))
    };
    Ok(Page { synthetic: usage.synthetic, body })
}
