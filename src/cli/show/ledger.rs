//! A token ledger.

use std::collections::BTreeMap;

use super::figures::{bar, compact, dollars, warnings};
use super::report::SYNTHETIC;
use crate::cli::text::{labelled, signed_dollars, table, wrapped};
use crate::experiment::text::counted;
use crate::report::policies::percent;
use crate::transcript::neutral::ThreadRole;
use crate::usage::ledger::category::Category;
use crate::usage::ledger::command::LedgerReport;
use crate::usage::ledger::document::{CategoryRow, DetailRow, Difference, Ledger, Share};
use crate::usage::totals::Totals;
use crate::wording::figures::{cost, cost_in_words};
use crate::wording::table::{left, right};

const DETAILS_SHOWN: usize = 8;

pub fn render(outcome: &LedgerReport) -> String {
    let LedgerReport { ledger, sessions, .. } = outcome;
    let mut text = if outcome.synthetic { SYNTHETIC.to_owned() } else { String::new() };
    text.extend(outcome.rebuilt.map(|count| format!("Rebuilt {}.\n", counted(count, "ledger"))));
    let totals = &ledger.totals;
    if *totals == Totals::default() {
        return text + "No calls were found.\n" + &warnings(&ledger.warnings);
    }
    let metered = outcome.priced_by == "meter";
    let weight =
        |share: &Share| match totals.cost_usd.filter(|it| totals.cost_complete && it.nanos() > 0) {
            Some(whole) => share.cost_usd.unwrap_or_default().dollars() / whole.dollars(),
            None => share.tokens.total() as f64 / totals.tokens.total().max(1) as f64,
        };
    let mut rows: Vec<&CategoryRow> = ledger.categories.iter().collect();
    rows.sort_by_key(|row| {
        (
            row.category == Category::ScoringExternal,
            std::cmp::Reverse((weight(&row.share) * 1e9) as u64),
        )
    });
    let most = weight(&rows[0].share);
    text += &wrapped(
        "",
        &format!(
            "{} tokens and {}, in {} of {}. The largest part, {}, went to {}.",
            compact(totals.tokens.total()),
            cost_in_words(totals),
            counted(totals.calls as usize, "call"),
            counted(*sessions, if metered { "attempt" } else { "session" }),
            percent(most),
            rows[0].category.name()
        ),
    );
    let row = |row: &&CategoryRow| {
        let part = match row.category {
            Category::ScoringExternal => [String::new(), "no part of the total".into()],
            _ => [percent(weight(&row.share)), bar(weight(&row.share), most, 30)],
        };
        cells(row.category.name(), &row.share).into_iter().chain(part).collect()
    };
    let is_billed =
        |row: &&&CategoryRow| row.category != Category::Remainder || row.share != Share::default();
    let rows =
        rows.iter().filter(is_billed).map(row).chain(ledger.differences.iter().map(difference));
    text += &format!(
        "\n{}\n",
        table(
            &[
                left("category"),
                right("added"),
                right("billed"),
                right("cost"),
                right("share"),
                left("")
            ],
            rows
        )
    );
    text += &details("literate artifact", &ledger.artifacts);
    text += &details("harness_overhead is", &ledger.overhead);
    text += &agents(ledger);
    let prices = if metered {
        "Dollars are what the meter charged."
    } else {
        "Dollars are at API rates: a subscriber paid something else."
    };
    text += &wrapped(
        "",
        &format!(
            "What an activity added to the context is billed again in every later call. The totals are the provider's exact counts, and the shares are estimates. {prices}"
        ),
    );
    text += &warnings(&ledger.warnings);
    if metered {
        text
    } else {
        text + &labelled("Next", "`loopgauge analyze` shows what a cheaper model would save.")
    }
}

fn difference(difference: &Difference) -> Vec<String> {
    let Difference { counted_by, total_tokens, cost_usd } = *difference;
    let sign = if total_tokens < 0 { "-" } else { "" };
    vec![
        Category::Remainder.name().to_owned(),
        String::new(),
        format!("{sign}{}", compact(total_tokens.unsigned_abs())),
        signed_dollars(cost_usd),
        String::new(),
        format!("by {}; no part of the total", counted_by.name()),
    ]
}

fn cells(name: &str, share: &Share) -> Vec<String> {
    vec![
        name.to_owned(),
        compact(share.added_tokens),
        compact(share.tokens.total()),
        dollars(share.cost_usd),
    ]
}

fn details(title: &str, rows: &[DetailRow]) -> String {
    let row = |row: &DetailRow| {
        let edited = if row.category == Category::DocMaintenance { " (edited)" } else { "" };
        cells(&format!("{}{edited}", row.id), &row.share)
    };
    let more = match rows.len() {
        0 => return String::new(),
        1..=DETAILS_SHOWN => String::new(),
        all => format!("and {} more in `--json`\n", all - DETAILS_SHOWN),
    };
    table(
        &[left(title), right("added"), right("billed"), right("cost")],
        rows.iter().take(DETAILS_SHOWN).map(row),
    ) + &more
        + "\n"
}

/// By type, since there may be thousands.
fn agents(ledger: &Ledger) -> String {
    let mut kinds: BTreeMap<(u8, &str), (usize, Totals)> = BTreeMap::new();
    for agent in &ledger.agents {
        let kind = match agent.role {
            ThreadRole::Main => (0, "main"),
            ThreadRole::Subagent => (1, agent.name.as_deref().unwrap_or("subagent")),
            ThreadRole::Side => (2, "side calls"),
        };
        let (count, totals) = kinds.entry(kind).or_default();
        *count += 1;
        *totals += agent.totals;
    }
    let rows = kinds.iter().map(|((_, name), (count, totals))| {
        vec![
            (*name).to_owned(),
            count.to_string(),
            totals.calls.to_string(),
            compact(totals.tokens.total()),
            cost(totals),
        ]
    });
    if kinds.len() < 2 {
        String::new()
    } else {
        table(
            &[left("agent"), right("times"), right("calls"), right("billed"), right("cost")],
            rows,
        ) + "\n"
    }
}
