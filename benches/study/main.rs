//! Prints the tables of docs/search.md: the search beside the full grid, on the same draws.
//!
//!     cargo bench --bench study -- FOLDER [--jobs=N] [--by-teacher] [STUDY...]
//!
//! FOLDER holds the tables of outcomes. Without a STUDY's name, all of them run.

mod grid;
mod samples;
mod studies;
mod truth;

use std::path::Path;

use anyhow::{Result, ensure};
use samples::{Record, Records};
use studies::{STUDIES, Study};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    let mut names = arguments.iter().filter(|argument| !argument.starts_with("--"));
    let Some(folder) = names.next() else {
        println!("The study needs tables of outcomes: cargo bench --bench study -- FOLDER");
        return Ok(());
    };
    let jobs =
        arguments.iter().find_map(|it| it.strip_prefix("--jobs=")).unwrap_or("100").parse()?;
    let by_teacher = arguments.iter().any(|argument| argument == "--by-teacher");
    let names: Vec<&String> = names.collect();
    let is_named = |study: &&Study| names.is_empty() || names.iter().any(|it| *it == study.name);
    let known = STUDIES.map(|study| study.name).join(", ");
    ensure!(STUDIES.iter().any(|study| is_named(&study)), "the studies are {known}");
    println!(
        "| Study | Tasks, budget | Search | Risk: shown / true | Wrong proofs | Grid, point estimate | Grid, 80% |"
    );
    println!("|---|---|---|---|---|---|---|");
    for study in STUDIES.iter().filter(is_named) {
        for size in study.sizes {
            let each = study.run(Path::new(folder), *size, jobs)?;
            print_row(study.name, *size, &samples::total(&each));
            for ((_, teacher), records) in study.teachers.iter().zip(&each).filter(|_| by_teacher) {
                print_row(&format!("- {teacher}"), *size, records);
            }
        }
    }
    Ok(())
}

fn print_row(name: &str, (tasks, budget): (usize, f64), [ours, point, confident]: &Records) {
    println!(
        "| {name} | {tasks}, {budget} | {} | {} / {} | {} | {} | {} |",
        outcome(ours),
        share(ours.shown_risk, ours.switches),
        share(ours.wrong, ours.switches),
        share(ours.wrong_proofs, ours.jobs),
        outcome(point),
        outcome(confident)
    );
}

fn share(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.1}%", 100.0 * part / whole) } else { "-".into() }
}

/// The safe saving, and the wrong picks among all jobs.
fn outcome(record: &Record) -> String {
    format!("{} / {}", share(record.safe_saving, record.jobs), share(record.wrong, record.jobs))
}
