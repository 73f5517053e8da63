//! Bars of tokens and of time, each split into its parts.

use maud::{Markup, html};

use super::chart::percentage;
use crate::report::policies::percent;
use crate::report::token_use::Timings;
use crate::usage::ledger::category::Category;
use crate::usage::ledger::document::CategoryRow;

/// A part keeps its colour, which is its number, in every bar.
pub struct Part {
    colour: usize,
    name: &'static str,
    amount: f64,
}

pub struct Bar {
    pub name: Markup,
    pub parts: Vec<Part>,
    /// What its length stands for.
    pub length: u64,
}

pub fn token_parts(categories: &[CategoryRow]) -> Vec<Part> {
    let billed = categories.iter().filter(|row| row.category != Category::ScoringExternal);
    let part = |row: &CategoryRow| Part {
        colour: (row.category as usize).min(Category::USUAL.len()),
        name: row.category.label(),
        amount: row.share.tokens.total() as f64,
    };
    billed.map(part).collect()
}

pub fn time_bar(name: Markup, timings: &Timings) -> Bar {
    let phases = [
        (9, "installing", timings.setup_ms),
        (0, "waiting for models", timings.model_ms),
        (1, "the agent's own work", timings.agent_loop_ms.saturating_sub(timings.model_ms)),
        (6, "the project's tests", timings.visible_tests_ms),
        (4, "hidden tests", timings.hidden_probes_ms),
    ];
    let parts = phases.map(|(colour, name, ms)| Part { colour, name, amount: ms as f64 });
    Bar { name, parts: parts.into(), length: phases.iter().map(|(.., ms)| ms).sum() }
}

pub fn stacked(bars: &[Bar], figure: fn(u64) -> String) -> Markup {
    let longest = bars.iter().map(|bar| bar.length).max().unwrap_or(0).max(1) as f64;
    let mut key: Vec<&Part> = Vec::new();
    for part in bars.iter().flat_map(|bar| &bar.parts).filter(|part| part.amount > 0.0) {
        if key.iter().all(|known| known.name != part.name) {
            key.push(part);
        }
    }
    html! {
        div.bars {
            @for bar in bars {
                div { (bar.name) }
                (segments(&bar.parts, bar.length as f64 / longest))
                div.n { (figure(bar.length)) }
            }
        }
        ul.key { @for part in key { li { i class={"c" (part.colour)} {} (part.name) } } }
    }
}

fn segments(parts: &[Part], width: f64) -> Markup {
    let whole: f64 = parts.iter().map(|part| part.amount).sum();
    let parts = || parts.iter().filter(|part| part.amount > 0.0);
    let words = |part: &Part| format!("{} {}", part.name, percent(part.amount / whole));
    let spans = parts().scan(0.0, |start, part| {
        let length = width * part.amount / whole;
        Some((part, std::mem::replace(start, *start + length), length))
    });
    html! {
        svg.bar role="img" aria-label=(parts().map(words).collect::<Vec<_>>().join(", ")) {
            @for (part, start, length) in spans {
                rect class={"c" (part.colour)} x=(percentage(start)) width=(percentage(length)) height="100%" {
                    title { (words(part)) }
                }
            }
        }
    }
}
