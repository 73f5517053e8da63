//! Requests and their figures, and the steps that they come from.

use super::figures::warnings;
use super::report::SYNTHETIC;
use crate::cli::text::{duration, known, labelled, noted, table, tabled, wrapped};
use crate::experiment::text::counted;
use crate::intent::clauses::shortened;
use crate::intent::commands::report::{Intent, Switch};
use crate::intent::conversations::Conversations;
use crate::intent::figures::StatsRow;
use crate::intent::judge_client::Judging;
use crate::intent::requests::UserRequest;
use crate::intent::steps::ConversationStep;
use crate::wording::figures::{day, word};
use crate::wording::intent::{self as words, lead};
use crate::wording::table::{left, right};

const REQUESTS_SHOWN: usize = 12;
const ROWS_SHOWN: usize = 8;

pub fn render(intent: &Intent, all: bool) -> String {
    let mut text = String::from(if intent.synthetic { SYNTHETIC } else { "" });
    if intent.requests.is_empty() {
        text += &wrapped("", &lead(intent));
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
        text += &noted(words::notes(intent));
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

fn last<T>(rows: &[T], most: usize, all: bool) -> &[T] {
    &rows[if all { 0 } else { rows.len().saturating_sub(most) }..]
}

fn more(shown: usize, all: usize) -> String {
    if all > shown { format!("and {} more with `--all`\n\n", all - shown) } else { "\n".into() }
}

fn requests(requests: &[UserRequest], all: bool) -> String {
    let shown = last(requests, REQUESTS_SHOWN, all);
    tabled(words::requests(shown.iter(), 36)) + &more(shown.len(), requests.len())
}

fn group<'a>(title: &str, rows: impl ExactSizeIterator<Item = &'a StatsRow>, all: usize) -> String {
    let more = more(rows.len(), all);
    tabled(words::figures(title, rows.map(|row| (row.key.as_str(), &row.stats)))) + &more
}

fn switch(switch: &Switch) -> String {
    let (title, sides, caution) = words::switch(switch);
    wrapped("", &format!("{title}:")) + &tabled(sides) + &wrapped("", &caution) + "\n"
}

pub fn judge(name: &str, judging: Option<&Judging>) -> String {
    let Some(Judging { spend_usd, budget_usd, asked, cached, .. }) = judging else {
        return labelled("Judge", words::RULES);
    };
    let asked = counted(*asked, "question");
    labelled(
        "Judge",
        &format!("{name}: {asked} for {spend_usd} of {budget_usd}, and {cached} from the cache."),
    ) + &warnings(judging.map_or(&[], |it| &it.warnings))
}

pub fn steps(reading: &Conversations) -> String {
    let mut text = String::from(if reading.synthetic { SYNTHETIC } else { "" });
    text += &format!("{}.\n", counted(reading.inputs(), "input"));
    for conversation in reading.conversations.iter().filter(|it| !it.steps.is_empty()) {
        let row = |it: &ConversationStep| {
            let tools = it.work.tool_calls.to_string();
            let time = duration(it.work.active_ms);
            vec![
                it.id.clone(),
                word(&it.kind),
                shortened(&it.text, 48),
                tools,
                time,
                word(&it.ending),
            ]
        };
        let session = &conversation.session;
        let began = known(conversation.steps[0].at, day);
        text += &format!(
            "\n{}",
            wrapped("", &format!("Session {session}, {began}, in {}", conversation.repository))
        );
        let own = conversation.steps.iter().filter(|step| !step.copied);
        text += &table(
            &[
                left("id"),
                left("kind"),
                left("input"),
                right("tools"),
                right("time"),
                left("ending"),
            ],
            own.map(row),
        );
    }
    text + &warnings(&reading.warnings)
}
