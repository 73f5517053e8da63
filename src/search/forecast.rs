//! What a budget and a number of tasks can be expected to show, by running the search on made-up
//! outcomes or on repeated ones.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::belief::{CLASSES, class_rates, classes_by_cost};
use super::compose::Composer;
use super::evidence::{Cell, Evidence, Observation, State};
use super::space::{Space, TEACHER};
use super::standing::{Standing, Standings};
use super::table::Table;
use super::verdict::{Verdict, objection, pick, verdict};
use crate::experiment::money::Usd;
use crate::experiment::policy::Shape;

pub const ASSUMED_SUCCESS_RATE: f64 = 0.7;
pub const ASSUMED_CATCH_RATE: f64 = 0.5;
const JOBS: u64 = 40;
/// More of either would take long to simulate, and change little.
const MOST_TASKS: usize = 400;
const MOST_ARMS: usize = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Forecast {
    /// That the job ends in a switch.
    pub switch: f64,
    pub proof: f64,
    /// The tasks that the teacher gets to, on average.
    pub tasks: f64,
    pub attempts: f64,
    /// In attempts of the teacher.
    pub spend: f64,
}

/// `budget` is in attempts of the teacher. Each arm's strength is drawn from the search's prior.
pub fn forecast(space: &Space, budget: f64) -> Forecast {
    let tried_at_once =
        space.arms.iter().skip(1).filter(|arm| !arm.waits).take(space.most_arms.min(MOST_ARMS));
    let prices: Vec<f64> = tried_at_once.map(|arm| arm.price_ratio.unwrap_or(0.5)).collect();
    let mut simulated = Space::open(prices.len() + 1, space.tasks.min(MOST_TASKS), space.gate);
    simulated.shapes =
        [Shape::Direct, Shape::Guarded].into_iter().filter(|shape| space.allows(*shape)).collect();
    (simulated.provable, simulated.has_checks) = (space.provable, space.has_checks);
    let mut sums = Forecast::default();
    for seed in 0..JOBS {
        let table = made_up_table(&prices, &simulated, &mut ChaCha8Rng::seed_from_u64(seed));
        let replay = table.replay(&simulated, Usd::nearest(budget.min(Usd::MAX_DOLLARS)));
        let standings = Standings::new(&simulated, &replay.evidence);
        let verdict = verdict(pick(&standings.policies, space.gate), &simulated, &replay.evidence);
        sums.switch += f64::from(verdict != Verdict::KeepTeacher);
        sums.proof += f64::from(verdict == Verdict::Proven);
        sums.tasks += standings.teacher.tasks as f64;
        sums.attempts += replay.purchases.len() as f64;
        sums.spend += replay.purchases.iter().map(|purchase| purchase.paid.dollars()).sum::<f64>();
    }
    let [switch, proof, tasks, attempts, spend] =
        [sums.switch, sums.proof, sums.tasks, sums.attempts, sums.spend]
            .map(|sum| sum / JOBS as f64);
    Forecast { switch, proof, tasks, attempts, spend }
}

/// An attempt of the teacher costs a dollar.
fn made_up_table(prices: &[f64], space: &Space, rng: &mut ChaCha8Rng) -> Table {
    let solved: Vec<bool> =
        (0..space.tasks).map(|_| rng.random_bool(ASSUMED_SUCCESS_RATE)).collect();
    let column = |rng: &mut ChaCha8Rng, rates: [f64; 2], price: f64| {
        let attempt = |solved: &bool| {
            let success = rng.random_bool(rates[usize::from(*solved)]);
            let caught = !success && space.has_checks && rng.random_bool(ASSUMED_CATCH_RATE);
            vec![Observation {
                success,
                visible_passed: !caught,
                cost: Usd::nearest(price),
                ..Observation::default()
            }]
        };
        solved.iter().map(attempt).collect()
    };
    let mut arms = vec![column(rng, [0.0, 1.0], 1.0)];
    for &price in prices {
        let mut left: f64 = rng.random();
        let drawn = classes_by_cost(price).iter().position(|chance| {
            left -= chance;
            left < 0.0
        });
        arms.push(column(
            rng,
            class_rates(CLASSES[drawn.unwrap_or(0)], ASSUMED_SUCCESS_RATE),
            price,
        ));
    }
    Table(arms)
}

/// The further tasks after which a policy would be eligible, if they went as its tasks have so far.
pub fn tasks_to_switch(space: &Space, evidence: &Evidence, standing: &Standing) -> Option<f64> {
    const MOST_REPEATED: usize = 5_000;
    let composer = Composer::new(&standing.policy, evidence);
    let pairs: Vec<_> = composer.pairs(space.tasks).collect();
    let (mut repeated, mut next_look) = (Evidence::default(), 2 * pairs.len());
    for (task, pair) in pairs.iter().cycle().take(MOST_REPEATED).enumerate() {
        for cell in composer.cells(pair).into_iter().chain([Cell::first(TEACHER, pair.task)]) {
            let state: &State = evidence.column(cell.arm, cell.slot).at(cell.task);
            repeated.set(Cell { task, ..cell }, state.clone());
        }
        if task + 1 == next_look {
            let standings = Standings::new(&Space { tasks: next_look, ..space.clone() }, &repeated);
            let same = standings.policies.iter().find(|other| other.policy == standing.policy);
            if same.is_some_and(|same| objection(same, space.gate).is_none()) {
                return Some((next_look - pairs.len()) as f64);
            }
            next_look += (next_look / 2).next_multiple_of(pairs.len());
        }
    }
    None
}
