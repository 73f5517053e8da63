//! A job's report.

use crate::cli::text::{labelled, noted, table, wrapped};
use crate::report::document::{PolicyRow, Report};
use crate::wording::inventory;
use crate::wording::report::{self as words, Figures};
use crate::wording::table::{left, right};

pub const SYNTHETIC: &str = "SYNTHETIC: these models, prices and results are made up.\n\n";

pub fn render(report: &Report, all: bool) -> String {
    let mut text = if report.synthetic { SYNTHETIC.to_owned() } else { String::new() };
    text += &wrapped("", &format!("{}. {}", words::verdict(report), report.summary));
    text += &format!("\n{}\n", policy_tables(report, all));
    text += &noted(words::savings(report).into_iter().chain(words::advice(report)));
    for opportunity in &report.opportunities {
        let ids: Vec<String> =
            opportunity.attempts.iter().take(3).map(|id| format!("{id:.8}")).collect();
        text += &labelled(
            "Opportunity",
            &format!("{} See attempts {}.", opportunity.message, ids.join(", ")),
        );
    }
    text += &noted(inventory::in_report(report));
    text += &super::weave::cards::of_attempts(&report.attempts);
    text + &noted(words::grounds(report))
}

pub fn next_step(report: &Report) -> String {
    noted([words::next_step(report)])
}

fn policy_tables(report: &Report, all: bool) -> String {
    let shown = if all { report.policies.iter().collect() } else { words::most_telling(report) };
    let mark = |number: usize, row: &PolicyRow| {
        format!("{}{}", if row.id == report.selected { "*" } else { "" }, number + 1)
    };
    let gate = table(
        &[
            right(""),
            left("policy"),
            right("tasks"),
            right("ratio"),
            right("chance"),
            right("$/success"),
            right("saving"),
            left("eligible?"),
        ],
        shown.iter().enumerate().map(|(number, row)| {
            let Figures { ratio, chance, cost, saving, .. } = words::figures(row, report);
            let (id, tasks) = (row.id.to_string(), row.tasks.to_string());
            vec![mark(number, row), id, tasks, ratio, chance, cost, saving, row.reason.clone()]
        }),
    );
    let detail = table(
        &[
            right(""),
            right("success (95% interval)"),
            right("quality (ratio)"),
            right("similar/differs"),
            right("median time"),
        ],
        shown.iter().enumerate().map(|(number, row)| {
            let Figures { success, quality, similarity, time, .. } = words::figures(row, report);
            vec![mark(number, row), success, quality, similarity, time]
        }),
    );
    let hidden = report.policies.len() - shown.len();
    let more = if hidden > 0 {
        format!(" {hidden} more are in `--json` and `report --all`.")
    } else {
        String::new()
    };
    let key = format!("A * marks the selected policy. {}{more}", words::key(report));
    format!("{gate}\n{detail}\n{}{}", super::token_use::render(&shown, mark), wrapped("", &key))
}
