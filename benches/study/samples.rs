//! How often a way of picking is right, on samples of a table whose whole is taken as the truth.

use std::ops::Range;

use loopgauge::internals::experiment::money::Usd;
use loopgauge::internals::experiment::policy::{Policy, Shape};
use loopgauge::internals::search::evidence::Observation;
use loopgauge::internals::search::prior_summary::summarise;
use loopgauge::internals::search::space::{Lineage, PriorResult, Space, TEACHER};
use loopgauge::internals::search::standing::Standings;
use loopgauge::internals::search::table::Table;
use loopgauge::internals::search::verdict::{is_proven, pick};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::grid::{CONFIDENCE_80, grid_pick};
use super::truth::{AssumedChecks, expectation};

const GATE: f64 = 0.95;

/// What a job is told of the other half of the table's tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prior {
    None,
    True,
    /// With the arms' names shuffled.
    Misleading,
}

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub tasks: usize,
    /// In mean attempts of the teacher.
    pub budget: f64,
    pub checks: AssumedChecks,
    pub prior: Prior,
}

/// A teacher among its candidates, on the tasks that all of them have.
pub struct Subject {
    table: Table,
    arms: Vec<Lineage>,
}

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
    pub wrong_proofs: f64,
}

impl std::iter::Sum for Record {
    fn sum<I: Iterator<Item = Self>>(records: I) -> Self {
        records.fold(Self::default(), |a, b| Self {
            jobs: a.jobs + b.jobs,
            switches: a.switches + b.switches,
            wrong: a.wrong + b.wrong,
            safe_saving: a.safe_saving + b.safe_saving,
            shown_risk: a.shown_risk + b.shown_risk,
            wrong_proofs: a.wrong_proofs + b.wrong_proofs,
        })
    }
}

/// The search, the grid by its point estimate, and the grid at 80% confidence.
pub type Records = [Record; 3];

pub fn total(each: &[Records]) -> Records {
    [0, 1, 2].map(|way| each.iter().map(|records| records[way]).sum())
}

pub fn mean_cost(table: &Table, arm: usize) -> f64 {
    let costs: Vec<f64> = table.0[arm].iter().flatten().map(|run| run.cost.dollars()).collect();
    costs.iter().sum::<f64>() / costs.len() as f64
}

fn on_tasks(table: &Table, tasks: &[usize]) -> Table {
    Table(table.0.iter().map(|arm| tasks.iter().map(|task| arm[*task].clone()).collect()).collect())
}

impl Subject {
    pub fn new(table: &Table, arms: &[Lineage], is_candidate: impl Fn(usize) -> bool) -> Self {
        let kept = || (0..arms.len()).filter(|arm| *arm == TEACHER || is_candidate(*arm));
        let table = Table(kept().map(|arm| table.0[arm].clone()).collect());
        let is_complete = |task: &usize| table.0.iter().all(|arm| !arm[*task].is_empty());
        Self {
            table: on_tasks(&table, &(0..table.tasks()).filter(is_complete).collect::<Vec<_>>()),
            arms: kept().map(|arm| arms[arm].clone()).collect(),
        }
    }

    pub fn study(&self, scenario: &Scenario, seeds: Range<u64>) -> Records {
        total(&seeds.map(|seed| self.job(scenario, seed)).collect::<Vec<_>>())
    }

    /// The project's own tasks, and what it is told of the others.
    fn split(&self, prior: Prior, rng: &mut ChaCha8Rng) -> (Table, Vec<PriorResult>) {
        if prior == Prior::None {
            return (self.table.clone(), Vec::new());
        }
        let mut tasks: Vec<usize> = (0..self.table.tasks()).collect();
        tasks.shuffle(rng);
        let (own, others) = tasks.split_at(tasks.len() / 2);
        let mut names: Vec<usize> = (0..self.arms.len()).collect();
        if prior == Prior::Misleading {
            names.shuffle(rng);
        }
        (on_tasks(&self.table, own), summarise(&on_tasks(&self.table, others), &names))
    }

    fn job(&self, scenario: &Scenario, seed: u64) -> Records {
        let budget = Usd::nearest(scenario.budget * mean_cost(&self.table, TEACHER));
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (project, priors) = self.split(scenario.prior, &mut rng);
        let sample = draw(&project, scenario, &mut rng);
        let checks = &scenario.checks;
        let teacher = expectation(&self.table, checks, &Policy::direct(TEACHER));
        let judge = |policy: Option<&Policy<usize>>| {
            let Some(policy) = policy else { return Record { jobs: 1.0, ..Record::default() } };
            let truth = expectation(&self.table, checks, policy);
            let ratio = truth.success / teacher.success;
            let is_right = ratio >= GATE;
            let saving = 1.0 - truth.cost / teacher.cost / ratio;
            Record {
                jobs: 1.0,
                switches: 1.0,
                wrong: f64::from(!is_right),
                safe_saving: if is_right { saving } else { 0.0 },
                ..Record::default()
            }
        };
        let mut space = Space { arms: self.arms.clone(), priors, ..sample.space(GATE) };
        if self.table.0.iter().flatten().all(|runs| runs.len() == 1) {
            space.shapes.retain(|shape| *shape != Shape::Retry);
        }
        let evidence = sample.replay(&space, budget).evidence;
        let standings = Standings::new(&space, &evidence);
        let picked = pick(&standings.policies, GATE);
        let mut ours = judge(picked.map(|picked| &picked.policy));
        if let Some(picked) = picked {
            ours.shown_risk = 1.0 - picked.probability;
            ours.wrong_proofs = ours.wrong * f64::from(is_proven(picked, &space, &evidence));
        }
        let grid = |deviations| judge(grid_pick(&sample, budget, GATE, deviations).as_ref());
        [ours, grid(0.0), grid(CONFIDENCE_80)]
    }
}

/// Draws the tasks, and two runs of each cell, with replacement.
fn draw(project: &Table, scenario: &Scenario, rng: &mut ChaCha8Rng) -> Table {
    let tasks: Vec<usize> =
        (0..scenario.tasks).map(|_| rng.random_range(0..project.tasks())).collect();
    let mut run = |runs: &[Observation]| {
        let run = runs.choose(rng).expect("every cell has a run");
        let fails = rng.random_bool(scenario.checks.chance_to_fail(run));
        Observation { visible_passed: !fails, ..run.clone() }
    };
    let mut column = |arm: &Vec<Vec<Observation>>| {
        tasks.iter().map(|task| vec![run(&arm[*task]), run(&arm[*task])]).collect()
    };
    Table(project.0.iter().map(&mut column).collect())
}
