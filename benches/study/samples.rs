//! How often a way of picking is right, on samples of a table whose whole is taken as the truth.

use std::ops::Range;

use loopgauge::internals::experiment::money::Usd;
use loopgauge::internals::experiment::policy::Policy;
use loopgauge::internals::search::compose::Composer;
use loopgauge::internals::search::evidence::{Cell, Evidence, State};
use loopgauge::internals::search::space::TEACHER;
use loopgauge::internals::search::standing::Standings;
use loopgauge::internals::search::table::Table;
use loopgauge::internals::search::tally::Tally;
use loopgauge::internals::search::verdict::pick;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::grid::{CONFIDENCE_80, grid_pick};

const GATE: f64 = 0.95;

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub tasks: usize,
    /// In mean attempts of the teacher.
    pub budget: f64,
    pub checks: &'static str,
    /// The share of failures that the visible checks are assumed to catch: where the teacher
    /// fails, and where it succeeds.
    pub catches: [f64; 2],
}

pub const SCENARIOS: [Scenario; 6] = [
    Scenario { tasks: 200, budget: 125.0, checks: "half", catches: [0.5, 0.5] },
    Scenario { tasks: 200, budget: 125.0, checks: "a fifth", catches: [0.2, 0.2] },
    Scenario { tasks: 200, budget: 125.0, checks: "nothing", catches: [0.0, 0.0] },
    Scenario { tasks: 200, budget: 125.0, checks: "unevenly", catches: [0.7, 0.25] },
    Scenario { tasks: 40, budget: 40.0, checks: "half", catches: [0.5, 0.5] },
    Scenario { tasks: 15, budget: 40.0, checks: "half", catches: [0.5, 0.5] },
];

/// Sums over jobs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub jobs: f64,
    pub switches: f64,
    /// Picks whose true ratio is under the gate.
    pub wrong: f64,
    /// The true saving, with a wrong pick as 0.
    pub safe_saving: f64,
    /// The risk shown with each switch: 1 less its probability.
    pub shown_risk: f64,
}

impl std::iter::Sum for Record {
    fn sum<I: Iterator<Item = Self>>(records: I) -> Self {
        records.fold(Self::default(), |a, b| Self {
            jobs: a.jobs + b.jobs,
            switches: a.switches + b.switches,
            wrong: a.wrong + b.wrong,
            safe_saving: a.safe_saving + b.safe_saving,
            shown_risk: a.shown_risk + b.shown_risk,
        })
    }
}

/// The search, the grid by its point estimate, and the grid at 80% confidence.
pub type Records = [Record; 3];

fn mean_cost(table: &Table, arm: usize) -> f64 {
    let costs: Vec<f64> =
        table.0[arm].iter().filter_map(|attempts| Some(attempts.first()?.cost.dollars())).collect();
    costs.iter().sum::<f64>() / costs.len() as f64
}

/// The teacher and the arms that cost less, as discovery would offer them.
pub fn cheaper_arms(table: Table) -> Table {
    let cheaper =
        |arm: &usize| *arm == TEACHER || mean_cost(&table, *arm) < mean_cost(&table, TEACHER);
    Table((0..table.0.len()).filter(cheaper).map(|arm| table.0[arm].clone()).collect())
}

pub fn study(table: &Table, scenario: &Scenario, seeds: Range<u64>) -> Records {
    let jobs: Vec<Records> = seeds.map(|seed| job(table, scenario, seed)).collect();
    [0, 1, 2].map(|way| jobs.iter().map(|records| records[way]).sum())
}

fn job(table: &Table, scenario: &Scenario, seed: u64) -> Records {
    let budget = Usd::nearest(scenario.budget * mean_cost(table, TEACHER));
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let truth = with_assumed_checks(table, scenario.catches, &mut rng);
    let drawn: Vec<usize> =
        (0..scenario.tasks).map(|_| rng.random_range(0..truth.tasks())).collect();
    let sample = Table(
        truth.0.iter().map(|arm| drawn.iter().map(|task| arm[*task].clone()).collect()).collect(),
    );
    let mut everything = Evidence::default();
    for cell in truth.cells() {
        everything.set(cell, truth.get(cell).cloned().map_or(State::Unavailable, State::Seen));
    }
    let judge = |policy: Option<&Policy<usize>>| {
        let Some(policy) = policy else { return Record { jobs: 1.0, ..Record::default() } };
        let tally = Tally::of(Composer::new(policy, &everything).pairs(truth.tasks()));
        let right = tally.ratio().is_some_and(|ratio| ratio >= GATE);
        let safe_saving = tally.saving().filter(|_| right).unwrap_or(0.0);
        Record { jobs: 1.0, switches: 1.0, wrong: f64::from(!right), safe_saving, shown_risk: 0.0 }
    };
    let space = sample.space(GATE);
    let standings = Standings::new(&space, &sample.replay(&space, budget).evidence);
    let picked = pick(&standings.policies, GATE);
    let shown_risk = picked.map_or(0.0, |picked| 1.0 - picked.probability);
    [
        Record { shown_risk, ..judge(picked.map(|picked| &picked.policy)) },
        judge(grid_pick(&sample, budget, GATE, 0.0).as_ref()),
        judge(grid_pick(&sample, budget, GATE, CONFIDENCE_80).as_ref()),
    ]
}

fn with_assumed_checks(table: &Table, catches: [f64; 2], rng: &mut ChaCha8Rng) -> Table {
    let mut checked = table.clone();
    for arm in &mut checked.0 {
        for (task, repetitions) in arm.iter_mut().enumerate() {
            let solved =
                table.get(Cell::first(TEACHER, task)).is_some_and(|teacher| teacher.success);
            for seen in repetitions {
                seen.visible_passed =
                    seen.success || !rng.random_bool(catches[usize::from(solved)]);
            }
        }
    }
    checked
}
