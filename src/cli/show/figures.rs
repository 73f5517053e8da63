//! Counts, costs and bars, as the observing commands show them.

use crate::cli::text::{known, labelled};
use crate::experiment::money::Usd;
use crate::observe::totals::Totals;

/// Three digits, and a letter for the rest.
pub fn compact(count: u64) -> String {
    let unit = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|it| count as f64 >= it.0 * 0.9995);
    let Some((size, letter)) = unit else { return count.to_string() };
    let amount = count as f64 / size;
    let digits = usize::from(amount < 99.95) + usize::from(amount < 9.995);
    format!("{amount:.digits$}{letter}")
}

pub fn dollars(cost: Option<Usd>) -> String {
    known(cost, |cost| cost.to_string())
}

/// With a plus where some calls have no price.
pub fn cost(totals: &Totals) -> String {
    dollars(totals.cost_usd)
        + if totals.cost_complete || totals.cost_usd.is_none() { "" } else { "+" }
}

pub fn cost_in_words(totals: &Totals) -> String {
    match totals.cost_usd {
        Some(cost) if totals.cost_complete => cost.to_string(),
        Some(cost) => format!("at least {cost}"),
        None => "an unknown cost".into(),
    }
}

pub fn bar(part: f64, whole: f64, width: usize) -> String {
    let halves = if whole > 0.0 { (2.0 * width as f64 * part / whole).round() as usize } else { 0 };
    "█".repeat(halves / 2) + if halves % 2 == 1 { "▌" } else { "" }
}

pub fn warnings(warnings: &[String]) -> String {
    warnings.iter().map(|warning| labelled("Warning", warning)).collect()
}
