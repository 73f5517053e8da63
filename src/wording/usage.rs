//! Usage over time, or by model, project or session.

use super::figures::{compact, cost, cost_in_words, day, known, word};
use super::table::{Note, TextTable, left, right};
use crate::experiment::text::counted;
use crate::usage::command::UsageReport;
use crate::usage::invocations::Invocation;
use crate::usage::totals::Totals;
use crate::usage::trace::events::TraceKind;

pub const PRICES: &str = "The catalog's API rates for each day. A subscriber paid something else.";

pub fn headline(usage: &UsageReport) -> String {
    let days = usage.window.since.zip(usage.window.until);
    let days = days.map(|(since, until)| format!(" from {since} to {until}")).unwrap_or_default();
    let experiments = match (usage.everyday.calls, usage.experiments.calls) {
        (_, 0) => String::new(),
        (0, _) => " All of it went to loopgauge's experiments.".into(),
        _ => format!(
            " Of that, {} is everyday work, and {} went to loopgauge's experiments.",
            cost_in_words(&usage.everyday),
            cost_in_words(&usage.experiments)
        ),
    };
    match usage.totals.calls {
        0 if usage.invocations.is_empty() => format!("No calls were found{days}."),
        0 => format!("{}{days}. Traces hold no tokens.", counted(usage.runs as usize, "run")),
        calls => format!(
            "{} tokens and {} at API rates, in {} of {}{days}.{experiments}",
            compact(usage.totals.tokens.total()),
            cost_in_words(&usage.totals),
            counted(calls as usize, "call"),
            counted(usage.sessions as usize, "session"),
        ),
    }
}

/// The rows and their total, with each row's cost as a share of the dearest one's.
pub fn spending(usage: &UsageReport) -> (TextTable, Vec<f64>) {
    let row = |key: &str, totals: &Totals| {
        let tokens = totals.tokens;
        let counts =
            [tokens.input, tokens.output, tokens.cache_write, tokens.cache_read].map(compact);
        [key.to_owned(), totals.calls.to_string()]
            .into_iter()
            .chain(counts)
            .chain([cost(totals)])
            .collect()
    };
    let mut shown: Vec<(&str, &Totals)> = Vec::new();
    if usage.everyday.calls == 0 {
        shown.extend(usage.rows.iter().map(|it| (&*it.key, &it.totals)));
    } else {
        shown.extend(usage.rows.iter().map(|it| (&*it.key, &it.everyday)));
        shown.push(("experiments", &usage.experiments));
        shown.retain(|(_, totals)| totals.calls > 0);
    }
    let rows = shown.iter().map(|(key, totals)| row(key, totals));
    let sheet = TextTable::new(
        &[
            left(&word(&usage.by)),
            right("calls"),
            right("input"),
            right("output"),
            right("cache write"),
            right("cache read"),
            right("cost"),
        ],
        rows.chain([row("total", &usage.totals)]),
    );
    let costs = shown.iter().map(|(_, totals)| totals.cost_usd.unwrap_or_default().dollars());
    let most = costs.clone().fold(f64::MIN_POSITIVE, f64::max);
    (sheet, costs.map(|cost| cost / most).collect())
}

/// Of agents, skills and tools, where any fired.
pub fn invocations(usage: &UsageReport) -> impl Iterator<Item = TextTable> {
    let row = |it: &Invocation| {
        let workflows: Vec<&str> = it.workflows.iter().map(String::as_str).collect();
        vec![
            it.name.clone(),
            it.count.to_string(),
            it.runs.to_string(),
            known(it.first_seen, day),
            known(it.last_seen, day),
            workflows.join(", "),
        ]
    };
    let sheets = [TraceKind::Agent, TraceKind::Skill, TraceKind::Tool].map(|kind| {
        let all = || usage.invocations.iter().filter(|it| it.kind == kind);
        let workflows = if all().any(|it| !it.workflows.is_empty()) { "workflows" } else { "" };
        let header = [
            left(&word(&kind)),
            right("times"),
            right("runs"),
            right("first seen"),
            right("last seen"),
            left(workflows),
        ];
        TextTable::new(&header, all().map(row))
    });
    sheets.into_iter().filter(|sheet| !sheet.rows.is_empty())
}

pub fn expired_cache(usage: &UsageReport) -> Option<Note> {
    let expired = Some(usage.expired_cache).filter(|expired| expired.calls > 0)?;
    let text = format!(
        "{} went to sending {} tokens again, after {} that outlasted the cache.",
        expired.cost_usd,
        compact(expired.resent_tokens),
        counted(expired.calls as usize, "pause")
    );
    Some(("Expired cache", text))
}
