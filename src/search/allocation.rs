//! Which attempt is worth paying for next.

use super::compose::{Composer, Progress};
use super::evidence::{Cell, Evidence, Slot, State};
use super::opening::{next_variant, opening_arms, variants_are_due};
use super::proof::within_reach;
use super::space::{Space, TEACHER};
use super::standing::{Standing, Standings};
use super::verdict::{REGRET, front_runner, is_proven, pick, worth, worth_if_safe};
use crate::experiment::money::Usd;
use crate::experiment::policy::Policy;

/// A teacher that fails this many tasks, and solves none, ends the search.
const HOPELESS_AFTER: usize = 20;
const FIRST_TASKS: usize = 3;
/// Doubt about the pick counts this many times a rival's promise.
const DOUBT_WEIGHT: f64 = 2.0;
/// A rival's cost may yet prove lower, by this share over the root of its tasks.
const HOPE: f64 = 0.5;
/// A policy that could move the expected saving by less than this gets no more attempts.
const LEAST_STAKE: f64 = 0.005;
/// A task tells less the more there are already, and the prior counts as this many.
const PRIOR_TASKS: f64 = 20.0;
/// Added to every price, in attempts of the teacher, since even a cheap attempt takes time.
const OVERHEAD: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Run(Cell),
    /// Nothing can be chosen until a pending attempt ends.
    Wait,
    /// No attempt that the money can buy would change the verdict.
    Stop,
}

pub fn next(space: &Space, evidence: &Evidence, left: Usd) -> Next {
    let standings = Standings::new(space, evidence);
    let promised: f64 = evidence.pending().iter().map(|cell| standings.arm_costs[cell.arm]).sum();
    let view = View { space, evidence, money: left.dollars() - promised, standings };
    match view.choose() {
        Some(cell) => Next::Run(cell),
        None if evidence.pending().is_empty() => Next::Stop,
        None => Next::Wait,
    }
}

struct View<'a> {
    space: &'a Space,
    evidence: &'a Evidence,
    /// What is left once the pending attempts are paid.
    money: f64,
    standings: Standings,
}

/// The next attempt that a policy lacks.
struct Advance {
    cell: Cell,
    /// The expected price of completing that task.
    price: f64,
    /// The tasks before it, complete or under way.
    tasks_before: usize,
}

impl View<'_> {
    fn choose(&self) -> Option<Cell> {
        let teacher = &self.standings.teacher;
        if teacher.tasks >= HOPELESS_AFTER && teacher.successes() == 0.0 {
            return None;
        }
        if let Some(cell) = self.first_look() {
            return Some(cell);
        }
        let policies = &self.standings.policies;
        let picked = pick(policies, self.space.gate);
        let proven = picked.is_some_and(|picked| is_proven(picked, self.space, self.evidence));
        let leader = picked.or_else(|| front_runner(policies)).map_or(TEACHER, Standing::first_arm);
        let variant = (!proven && teacher.successes() > 0.0)
            .then(|| next_variant(self.space, self.evidence, &self.standings, leader))
            .flatten()
            .and_then(|arm| self.advance(&Policy::direct(arm), 0, 0))
            .map(|advance| advance.cell);
        if variant.is_some() && variants_are_due(self.space, self.evidence) {
            return variant;
        }
        let towards_proof = || self.towards_proof(picked.filter(|_| !proven)?);
        self.most_telling(picked, proven)
            .or_else(towards_proof)
            .or(variant.filter(|_| self.evidence.pending().is_empty()))
    }

    /// Every opened arm gets a few tasks, the arm with the fewest first.
    fn first_look(&self) -> Option<Cell> {
        let arms = opening_arms(self.space, self.evidence).into_iter();
        let short = arms.filter(|arm| {
            self.evidence.column(*arm, Slot::First).seen().take(FIRST_TASKS).count() < FIRST_TASKS
        });
        let advances = short.filter_map(|arm| self.advance(&Policy::direct(arm), 0, 0));
        let early = advances.filter(|advance| advance.tasks_before < FIRST_TASKS);
        early.min_by_key(|advance| advance.tasks_before).map(|advance| advance.cell)
    }

    /// The attempt that does most, per dollar, to change the pick.
    fn most_telling(&self, picked: Option<&Standing>, proven: bool) -> Option<Cell> {
        let policies = &self.standings.policies;
        let to_beat = picked.map_or(0.0, worth);
        let second_best = pick(
            policies
                .iter()
                .filter(|other| Some(other.first_arm()) != picked.map(Standing::first_arm)),
            self.space.gate,
        )
        .map_or(0.0, worth);
        let mut best: Option<(f64, Cell)> = None;
        for standing in policies {
            let is_picked = picked.is_some_and(|picked| std::ptr::eq(picked, standing));
            let tasks = standing.tally.tasks as f64;
            // What it would be worth to know the truth about this policy.
            let stake = if is_picked {
                if proven {
                    0.0
                } else {
                    (1.0 - standing.probability) * (REGRET + second_best) * DOUBT_WEIGHT
                }
            } else {
                let hope = standing.cost_ratio * HOPE / (tasks + 1.0).sqrt();
                let gain = match picked.filter(|_| proven) {
                    // A proof leaves no risk to avoid, nor hope for a rival that is as well known.
                    Some(picked) => {
                        let hope =
                            if standing.tally.tasks < picked.tally.tasks { hope } else { 0.0 };
                        worth_if_safe(standing) + hope - worth_if_safe(picked)
                    }
                    None => standing.expected_saving() + hope - to_beat,
                };
                standing.probability * gain
            };
            if stake < LEAST_STAKE {
                continue;
            }
            let Some(advance) =
                self.advance(&standing.policy, standing.tally.frontier, standing.tally.tasks)
            else {
                continue;
            };
            // With many workers, run no further ahead of the results than they reach themselves.
            if advance.tasks_before >= 2 * standing.tally.tasks + 4 {
                continue;
            }
            let price = advance.price + OVERHEAD * self.standings.arm_costs[TEACHER] + 1e-9;
            let value = stake / (price * (advance.tasks_before as f64 + PRIOR_TASKS));
            if best.is_none_or(|(most, _)| value > most) {
                best = Some((value, advance.cell));
            }
        }
        best.map(|(_, cell)| cell)
    }

    /// More tasks for a pick that is all but certain, if they could turn it into a proof.
    fn towards_proof(&self, picked: &Standing) -> Option<Cell> {
        let tally = &picked.tally;
        let advance = self.advance(&picked.policy, tally.frontier, tally.tasks)?;
        let affordable = if advance.price > 0.0 { self.money / advance.price } else { f64::MAX };
        let tasks = affordable.min((self.space.tasks - tally.frontier) as f64);
        (self.space.provable && within_reach(tally, self.space.gate, picked.share, tasks))
            .then_some(advance.cell)
    }

    /// `None` if the policy has every task, or the money won't complete its next one.
    fn advance(&self, policy: &Policy<usize>, from: usize, counted: usize) -> Option<Advance> {
        let composer = Composer::new(policy, self.evidence);
        let available = (from..self.space.tasks)
            .map(|task| composer.on(task))
            .filter(|progress| !matches!(progress, Progress::Unavailable));
        let (passed, cell) =
            available.enumerate().find_map(|(passed, progress)| match progress {
                Progress::Needs(cell) => Some((passed, cell)),
                _ => None,
            })?;
        let first = Cell::first(policy.steps[0].arm, cell.task);
        let first_is_open = first != cell
            && *self.evidence.column(first.arm, Slot::First).at(cell.task) == State::Open;
        let costs = &self.standings.arm_costs;
        let price = costs[cell.arm] + if first_is_open { costs[first.arm] } else { 0.0 };
        (price < self.money).then_some(Advance { cell, price, tasks_before: counted + passed })
    }
}
