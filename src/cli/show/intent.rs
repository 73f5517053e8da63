//! Requests and their figures, and the steps that they come from.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::figures::{dollars, warnings};
use super::report::SYNTHETIC;
use crate::cli::text::{duration, known, labelled, table, wrapped};
use crate::job::intent::reading::Reading;
use crate::job::intent::report::{Intent, Judging, Switch};
use crate::observe::intent::clauses::shortened;
use crate::observe::intent::figures::{Row, Stats};
use crate::observe::intent::requests::Request;
use crate::observe::intent::steps::Step;
use crate::observe::intent::work::Work;
use crate::report::advice::counted;

const REQUESTS_SHOWN: usize = 12;
const ROWS_SHOWN: usize = 8;
/// With fewer completed requests on a side, a rate is uncertain by more than 15 points or so.
const FEW: usize = 30;

pub fn render(intent: &Intent, all: bool) -> String {
    let mut text = String::from(if intent.synthetic { SYNTHETIC } else { "" });
    if intent.requests.is_empty() {
        text += &format!("No requests were found in {}.\n", counted(intent.inputs, "input"));
    } else {
        text += &(wrapped("", &lead(intent)) + "\n" + &requests(&intent.requests, all));
        let groups = [("repository", &intent.by_repository), ("model", &intent.by_model)];
        for (title, rows) in groups {
            let mut rows = rows.clone();
            rows.sort_by_key(|row| row.stats.requests);
            text += &group(title, last(&rows, ROWS_SHOWN, all).iter().rev(), rows.len());
        }
        text += &group("week", last(&intent.by_week, ROWS_SHOWN, all).iter(), intent.by_week.len());
        text.extend(last(&intent.adoptions, 2, all).iter().map(switch));
        text += &notes(intent);
    }
    text += &judge(&intent.judge, intent.judging.as_ref());
    if let Some(count) = intent.appended {
        let added =
            format!("Added {} to .loopgauge/records/cards.jsonl.", counted(count, "episode"));
        text += &labelled("Weave", &added);
    }
    text += &warnings(&intent.warnings);
    if !intent.requests.is_empty() {
        text += &labelled(
            "Next",
            "`loopgauge intent analyze` shows where the longest requests' time went, `loopgauge intent draft ID` makes a task of one, and `--append` gives each a Weave card.",
        );
    }
    text
}

fn lead(intent: &Intent) -> String {
    let stats = &intent.stats;
    let lead = format!(
        "{} of {} in {} {} completed",
        stats.completed,
        counted(stats.requests, "request"),
        counted(intent.sessions, "session"),
        if stats.completed == 1 { "was" } else { "were" },
    );
    let rate = stats
        .first_try_rate
        .map(|_| format!(", {} of them at the first try", percent(stats.first_try_rate)));
    let each = stats
        .cost_per_completed_usd
        .map(|_| format!(", for {} each at API rates", per_completed(stats)));
    format!("{lead}{}{}.", rate.unwrap_or_default(), each.unwrap_or_default())
}

fn last<T>(rows: &[T], most: usize, all: bool) -> &[T] {
    &rows[if all { 0 } else { rows.len().saturating_sub(most) }..]
}

fn more(shown: usize, all: usize) -> String {
    if all > shown { format!("and {} more with `--all`\n\n", all - shown) } else { "\n".into() }
}

fn requests(requests: &[Request], all: bool) -> String {
    let row = |it: &Request| {
        vec![
            it.id.clone(),
            shortened(&it.summary, 42),
            if it.accepted { "accepted".into() } else { word(it.status) },
            it.corrections.to_string(),
            it.work.tool_calls.to_string(),
            duration(it.work.active_ms),
            cost(&it.work),
        ]
    };
    let shown = last(requests, REQUESTS_SHOWN, all);
    let header = ["id", "request", "status", ">redos", ">tools", ">time", ">cost"];
    table(&header, shown.iter().map(row)) + &more(shown.len(), requests.len())
}

fn group<'a>(title: &str, rows: impl ExactSizeIterator<Item = &'a Row>, all: usize) -> String {
    let more = more(rows.len(), all);
    figures(title, rows.map(|row| (row.key.as_str(), &row.stats))) + &more
}

fn figures<'a>(title: &str, rows: impl Iterator<Item = (&'a str, &'a Stats)>) -> String {
    let row = |(key, it): (&str, &Stats)| {
        let rework = [it.rework_tool_share, it.rework_time_share, it.rework_cost_share];
        let counts = [it.requests, it.completed].map(|count| count.to_string());
        let name = key.rsplit_once('/').filter(|_| key.len() > 30).map(|it| format!("…/{}", it.1));
        [name.unwrap_or(key.to_owned())]
            .into_iter()
            .chain(counts)
            .chain([
                percent(it.first_try_rate),
                rework.map(|it| format!("{:>4}", percent(it))).join(" "),
                per_completed(it),
            ])
            .collect()
    };
    let header =
        [title, ">requests", ">completed", ">first try", ">rework: tools time $", ">cost each"];
    table(&header, rows.map(row))
}

fn switch(Switch { policy, at, before, after, after_on_policy }: &Switch) -> String {
    let mut text = wrapped("", &format!("The policy {policy} was adopted on {}:", day(Some(*at))));
    text += &figures("", [("before", before), ("after", after)].into_iter());
    let mut notes = Vec::new();
    if after.requests > 0 {
        let since = counted(after.requests, "request");
        notes.push(format!("{after_on_policy} of the {since} since then ran on its models."));
    }
    notes.push(match before.completed.min(after.completed) {
        0..FEW => {
            format!("With fewer than {FEW} completed on a side, a difference may well be chance.")
        }
        _ => "The work may have changed too, so this is no experiment.".into(),
    });
    text + &wrapped("", &notes.join(" ")) + "\n"
}

fn notes(Intent { stats, unassigned, .. }: &Intent) -> String {
    let Stats { completed, accepted, open, abandoned, cancelled, .. } = stats;
    let mut text = labelled(
        "Status",
        &format!(
            "{completed} completed ({accepted} accepted in words), {open} open, {abandoned} abandoned, {cancelled} cancelled."
        ),
    );
    if stats.completed > stats.first_try {
        let rework = format!(
            "{} needed a redo, and took {} of the completed ones' tool calls, {} of their time and {} of their cost.",
            counted(stats.completed - stats.first_try, "request"),
            percent(stats.rework_tool_share),
            percent(stats.rework_time_share),
            percent(stats.rework_cost_share),
        );
        text += &labelled("Rework", &rework);
    }
    if *unassigned != Work::default() {
        let (tools, time) = (unassigned.tool_calls as usize, duration(unassigned.active_ms));
        let rest = format!(
            "{}, {time} and {} belong to none of these requests.",
            counted(tools, "tool call"),
            cost(unassigned)
        );
        text += &labelled("Unassigned", &rest);
    }
    text
}

pub fn judge(name: &str, judging: Option<&Judging>) -> String {
    let Some(Judging { spend_usd, budget_usd, asked, cached, .. }) = judging else {
        return labelled(
            "Judge",
            "Local rules, which read English cues and often err; nothing left this machine. `--judge MODEL` asks a model.",
        );
    };
    let asked = counted(*asked, "question");
    labelled(
        "Judge",
        &format!("{name}: {asked} for {spend_usd} of {budget_usd}, and {cached} from the cache."),
    ) + &warnings(judging.map_or(&[], |it| &it.warnings))
}

pub fn steps(reading: &Reading) -> String {
    let mut text = String::from(if reading.synthetic { SYNTHETIC } else { "" });
    text += &format!("{}.\n", counted(reading.inputs(), "input"));
    for conversation in reading.conversations.iter().filter(|it| !it.steps.is_empty()) {
        let row = |it: &Step| {
            let (tools, time) = (it.work.tool_calls.to_string(), duration(it.work.active_ms));
            vec![
                it.id.clone(),
                word(it.kind),
                shortened(&it.text, 48),
                tools,
                time,
                word(it.ending),
            ]
        };
        let (session, began) = (&conversation.session, day(conversation.steps[0].at));
        text += &format!(
            "\n{}",
            wrapped("", &format!("Session {session}, {began}, in {}", conversation.repository))
        );
        let own = conversation.steps.iter().filter(|step| !step.copied);
        text += &table(&["id", "kind", "input", ">tools", ">time", "ending"], own.map(row));
    }
    text + &warnings(&reading.warnings)
}

pub fn word(keyword: impl std::fmt::Debug) -> String {
    format!("{keyword:?}").to_lowercase()
}

pub fn percent(share: Option<f64>) -> String {
    known(share, |share| format!("{:.0}%", 100.0 * share))
}

fn day(at: Option<Timestamp>) -> String {
    known(at, |at| TimeZone::system().to_datetime(at).date().to_string())
}

/// With a plus where some calls have no price.
pub fn cost(work: &Work) -> String {
    dollars(work.cost()) + if work.unpriced && work.cost().is_some() { "+" } else { "" }
}

fn per_completed(stats: &Stats) -> String {
    let cost = stats.cost_per_completed_usd;
    dollars(cost) + if stats.work.unpriced && cost.is_some() { "+" } else { "" }
}
