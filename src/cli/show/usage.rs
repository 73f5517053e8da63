//! Usage over time, or by model, project or session.

use super::figures::{bar, warnings};
use super::report::SYNTHETIC;
use crate::cli::text::{labelled, noted, tabled, wrapped};
use crate::experiment::text::counted;
use crate::usage::command::UsageReport;
use crate::wording::table::{TextTable, left};
use crate::wording::usage::{self as words, PRICES};

const INVOCATIONS_SHOWN: usize = 8;

pub fn render(usage: &UsageReport) -> String {
    let mut text = wrapped("", &words::headline(usage));
    match usage.totals.calls {
        0 if usage.invocations.is_empty() => {}
        0 => text += "\n",
        _ => text += &format!("\n{}\n", spending(usage)),
    }
    text.insert_str(0, if usage.synthetic { SYNTHETIC } else { "" });
    text.extend(words::invocations(usage).map(invocations));
    text += &noted(words::expired_cache(usage));
    if let Some(record) = &usage.record {
        let done = if record.appended { "was added to" } else { "is already in" };
        text += &labelled("Record", &format!("{} {done} {}.", record.key, record.path.display()));
    }
    if let Some(export) = &usage.export {
        let user = export.user.as_deref().unwrap_or("the file's name");
        let sessions = counted(export.sessions, "session");
        let path = export.path.display();
        text +=
            &labelled("Export", &format!("{path} holds {sessions} under {user}, with no text."));
    }
    text += &warnings(&usage.warnings);
    if usage.totals.calls > 0 {
        text += &labelled("Prices", PRICES);
        text += &labelled(
            "Next",
            "`loopgauge savings` shows what would lower this, and `loopgauge ledger` where the tokens went.",
        );
    }
    text
}

fn spending(usage: &UsageReport) -> String {
    let (mut sheet, weights) = words::spending(usage);
    sheet.header.push(left(""));
    for (row, weight) in sheet.rows.iter_mut().zip(weights) {
        row.push(bar(weight, 1.0, 10));
    }
    tabled(sheet)
}

fn invocations(sheet: TextTable) -> String {
    let more = match sheet.rows.len() {
        0..=INVOCATIONS_SHOWN => String::new(),
        count => format!("and {} more in `--json`\n", count - INVOCATIONS_SHOWN),
    };
    tabled(sheet.first(INVOCATIONS_SHOWN)) + &more + "\n"
}
