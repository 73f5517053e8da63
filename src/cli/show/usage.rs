//! Usage over time, or by model, project or session.

use super::figures::{bar, compact, cost, cost_in_words, warnings};
use super::report::SYNTHETIC;
use crate::cli::text::{known, labelled, table, wrapped};
use crate::job::observing::usage::Usage;
use crate::observe::totals::Totals;
use crate::observe::trace::Kind;
use crate::observe::usage::invocations::Invocation;
use crate::report::advice::counted;

const INVOCATIONS_SHOWN: usize = 8;

pub fn render(usage: &Usage) -> String {
    let days = usage.window.since.zip(usage.window.until);
    let days = days.map(|(since, until)| format!(" from {since} to {until}")).unwrap_or_default();
    let mut text = match usage.totals.calls {
        0 if usage.invocations.is_empty() => format!("No calls were found{days}.\n"),
        0 => format!("{}{days}. Traces hold no tokens.\n\n", counted(usage.runs as usize, "run")),
        calls => {
            let lead = format!(
                "{} tokens and {} at API rates, in {} of {}{days}.",
                compact(usage.totals.tokens.total()),
                cost_in_words(&usage.totals),
                counted(calls as usize, "call"),
                counted(usage.sessions as usize, "session"),
            );
            format!("{}\n{}\n", wrapped("", &lead), spending(usage))
        }
    };
    text.insert_str(0, if usage.synthetic { SYNTHETIC } else { "" });
    for (kind, title) in [(Kind::Agent, "agent"), (Kind::Skill, "skill"), (Kind::Tool, "tool")] {
        text +=
            &invocations(title, usage.invocations.iter().filter(|it| it.kind == kind).collect());
    }
    let expired = usage.expired_cache;
    if expired.calls > 0 {
        text += &labelled(
            "Expired cache",
            &format!(
                "{} went to sending {} tokens again, after {} that outlasted the cache.",
                expired.cost_usd,
                compact(expired.resent_tokens),
                counted(expired.calls as usize, "pause")
            ),
        );
    }
    if let Some(record) = &usage.record {
        let done = if record.appended { "was added to" } else { "is already in" };
        text += &labelled("Record", &format!("{} {done} {}.", record.key, record.path.display()));
    }
    text += &warnings(&usage.warnings);
    if usage.totals.calls > 0 {
        text += &labelled(
            "Prices",
            "The catalog's API rates for each day. A subscriber paid something else.",
        );
        text += &labelled(
            "Next",
            "`loopgauge ledger` shows where the tokens went. In a project, `loopgauge init` and `loopgauge analyze` show what a cheaper model would save.",
        );
    }
    text
}

fn spending(usage: &Usage) -> String {
    let weight = |totals: &Totals| totals.cost_usd.unwrap_or_default().dollars();
    let most = usage.rows.iter().map(|row| weight(&row.totals)).fold(0.0, f64::max);
    let row = |key: &str, totals: &Totals, bar: String| {
        let tokens = totals.tokens;
        let counts =
            [tokens.input, tokens.output, tokens.cache_write, tokens.cache_read].map(compact);
        [key.to_owned(), totals.calls.to_string()]
            .into_iter()
            .chain(counts)
            .chain([cost(totals), bar])
            .collect()
    };
    let rows =
        usage.rows.iter().map(|it| row(&it.key, &it.totals, bar(weight(&it.totals), most, 10)));
    let by = format!("{:?}", usage.by).to_lowercase();
    table(
        &[&by, ">calls", ">input", ">output", ">cache write", ">cache read", ">cost", ""],
        rows.chain([row("total", &usage.totals, String::new())]),
    )
}

fn invocations(title: &str, all: Vec<&Invocation>) -> String {
    let more = match all.len() {
        0 => return String::new(),
        1..=INVOCATIONS_SHOWN => String::new(),
        count => format!("and {} more in `--json`\n", count - INVOCATIONS_SHOWN),
    };
    let row = |it: &&Invocation| {
        let [first, last] = [it.first_seen, it.last_seen].map(|at| {
            known(at, |at| jiff::tz::TimeZone::system().to_datetime(at).date().to_string())
        });
        let workflows: Vec<&str> = it.workflows.iter().map(String::as_str).collect();
        vec![
            it.name.clone(),
            it.count.to_string(),
            it.runs.to_string(),
            first,
            last,
            workflows.join(", "),
        ]
    };
    let workflows = if all.iter().any(|it| !it.workflows.is_empty()) { "workflows" } else { "" };
    let header = [title, ">times", ">runs", ">first seen", ">last seen", workflows];
    table(&header, all.iter().take(INVOCATIONS_SHOWN).map(row)) + &more + "\n"
}
