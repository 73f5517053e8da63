//! The promises and the savings, on published results of real models.

#[path = "../../../benches/study/grid.rs"]
mod grid;
#[path = "../../../benches/study/samples.rs"]
mod samples;
#[path = "../../../benches/study/studies.rs"]
mod studies;
#[path = "../../../benches/study/truth.rs"]
mod truth;

use std::path::Path;

use samples::total;
use studies::STUDIES;

/// Enough for figures that are good to about a point and a half.
const JOBS: u64 = 40;

/// By study and size, the least safe saving and the most wrong picks. The manual's figures, from
/// more jobs, lie within these by the noise of so few.
const BOUNDS: [(&str, usize, f64, f64); 10] = [
    ("efforts", 100, 0.30, 0.05),
    ("efforts", 30, 0.20, 0.06),
    ("efforts", 15, 0.125, 0.06),
    ("true-prior", 15, 0.21, 0.05),
    ("misleading-prior", 100, 0.27, 0.10),
    ("misleading-prior", 15, 0.10, 0.10),
    ("vendors", 100, 0.16, 0.07),
    ("older-models", 200, 0.351, 0.05),
    ("older-models", 40, 0.222, 0.06),
    ("older-models", 15, 0.187, 0.07),
];

#[test]
#[ignore = "needs the shared tables of outcomes, and takes minutes"]
fn the_search_is_rarely_wrong_honest_about_it_and_saves_more_than_the_grid() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/outcomes");
    let cases = STUDIES.iter().flat_map(|study| study.sizes.iter().map(move |size| (study, size)));
    assert_eq!(cases.clone().count(), BOUNDS.len());
    for ((study, size), (name, tasks, least_saving, most_wrong)) in cases.zip(BOUNDS) {
        assert_eq!((study.name, size.0), (name, tasks));
        let [ours, _, grid] = total(&study.run(&folder, *size, JOBS).unwrap());
        let case = format!("{name} with {tasks} tasks: {ours:?}, and the grid: {grid:?}");
        assert!(ours.safe_saving >= least_saving * ours.jobs, "{case}");
        assert!(ours.safe_saving >= grid.safe_saving, "{case}");
        assert!(ours.wrong <= most_wrong * ours.jobs, "{case}");
        assert!(ours.wrong_proofs <= 0.05 * ours.jobs, "{case}");
        // Among many unranked models the risk is understated, as the manual says.
        let leeway = if name == "vendors" { 0.07 } else { 0.03 };
        assert!(ours.wrong - ours.shown_risk <= leeway * ours.switches, "{case}");
    }
}
