//! The promises and the savings, on published results of real models.

#[path = "../../../benches/study/grid.rs"]
mod grid;
#[path = "../../../benches/study/samples.rs"]
mod samples;

use std::path::Path;

use loopgauge::internals::project::outcome_table::Outcomes;
use samples::{Record, SCENARIOS, cheaper_arms, study};

const TEACHERS: [(&str, &str); 5] = [
    ("openai", "gpt-5.1-codex"),
    ("openai", "gpt-5"),
    ("anthropic", "claude-opus-4-5"),
    ("openai", "gpt-5.1"),
    ("anthropic", "claude-opus-4"),
];

#[test]
#[ignore = "needs the shared tables of outcomes, and takes minutes unless it is optimised"]
fn the_search_is_rarely_wrong_honest_about_it_and_saves_more_than_the_grid() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/outcomes");
    let tables = TEACHERS.map(|(file, teacher)| {
        cheaper_arms(Outcomes::read(&folder.join(format!("{file}.csv")), teacher, 0).unwrap().table)
    });
    for scenario in SCENARIOS.iter().filter(|scenario| scenario.checks != "unevenly") {
        let each: Vec<_> = tables
            .iter()
            .zip(0..)
            .map(|(table, number)| study(table, scenario, number * 200..(number + 1) * 200))
            .collect();
        let [ours, grid] =
            [0, 2].map(|way| each.iter().map(|records| records[way]).sum::<Record>());
        let least = match (scenario.tasks, scenario.checks) {
            (200, "half") => 1.35 * grid.safe_saving,
            (200, _) => grid.safe_saving,
            (40, _) => 0.22 * ours.jobs,
            _ => 0.18 * ours.jobs,
        };
        assert!(ours.wrong <= 0.1 * ours.jobs, "{scenario:?}: {ours:?}");
        assert!(ours.safe_saving >= least, "{scenario:?}: {ours:?} {grid:?}");
        assert!(
            (ours.shown_risk - ours.wrong).abs() <= 0.05 * ours.switches,
            "{scenario:?}: {ours:?}"
        );
    }
}
