//! Prints the tables of docs/search.md: the search beside the full grid, on the same draws.
//!
//!     cargo bench --bench study -- [--seeds=N] TABLE.csv TEACHER... [TABLE.csv TEACHER...]

mod grid;
mod samples;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use loopgauge::internals::project::outcome_table::Outcomes;
use samples::{Record, Records, SCENARIOS, cheaper_arms, study};

fn main() -> Result<()> {
    let (mut seeds, mut table, mut teachers) = (200, None, Vec::new());
    for argument in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        if let Some(count) = argument.strip_prefix("--seeds=") {
            seeds = count.parse()?;
        } else if Path::new(&argument).is_file() {
            table = Some(argument);
        } else {
            let path = table.as_deref().context("name a table before its teachers")?;
            teachers.push((
                cheaper_arms(Outcomes::read(Path::new(path), &argument, 0)?.table),
                argument,
            ));
        }
    }
    if teachers.is_empty() && table.is_none() {
        println!("The study needs a table: cargo bench --bench study -- TABLE.csv TEACHER...");
        return Ok(());
    }
    ensure!(!teachers.is_empty(), "name at least one teacher after the table");

    let results = SCENARIOS.map(|scenario| {
        let each = teachers.iter().zip(0..).map(|((table, _), number)| {
            study(table, &scenario, number * seeds..(number + 1) * seeds)
        });
        each.collect::<Vec<Records>>()
    });
    println!(
        "| Tasks, budget | Checks catch | Grid, point estimate | Grid, 80% | Search | Risk when it switches: shown / true |"
    );
    println!("|---|---|---|---|---|---|");
    for (scenario, by_teacher) in SCENARIOS.iter().zip(&results) {
        let [ours, point, confident] =
            [0, 1, 2].map(|way| by_teacher.iter().map(|records| records[way]).sum::<Record>());
        println!(
            "| {}, {} | {} | {} | {} | {} | {} |",
            scenario.tasks,
            scenario.budget,
            scenario.checks,
            outcome(point),
            outcome(confident),
            outcome(ours),
            risk(ours)
        );
    }
    let titles = SCENARIOS
        .map(|scenario| format!("{}, {}, {}", scenario.tasks, scenario.budget, scenario.checks));
    println!("\n| Teacher | {} |\n|---|{}", titles.join(" | "), "---|".repeat(titles.len()));
    for (number, (_, teacher)) in teachers.iter().enumerate() {
        let cells = results.each_ref().map(|by_teacher| by_teacher[number][0]);
        let cells =
            cells.map(|ours| format!("{} ({})", outcome(ours), share(ours.wrong, ours.switches)));
        println!("| {teacher} | {} |", cells.join(" | "));
    }
    Ok(())
}

fn share(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.1}%", 100.0 * part / whole) } else { "-".into() }
}

/// The safe saving, and the wrong picks among all jobs.
fn outcome(record: Record) -> String {
    format!("{} / {}", share(record.safe_saving, record.jobs), share(record.wrong, record.jobs))
}

fn risk(record: Record) -> String {
    format!(
        "{} / {}",
        share(record.shown_risk, record.switches),
        share(record.wrong, record.switches)
    )
}
