//! Which attempt is worth paying for next.

use super::compose::{Composer, Progress};
use super::evidence::{Cell, Evidence, Slot, State};
use super::lookahead::{Batch, Lookahead};
use super::proof::within_reach;
use super::space::{Space, TEACHER};
use super::standing::{Standing, Standings};
use super::variants::{FIRST_TASKS, next_variant, variants_are_due};
use super::verdict::{
    LEAST_TASKS, Objection, best, front_runner, is_proven, objection, pick, promise,
};
use crate::experiment::money::Usd;
use crate::experiment::policy::{Policy, Shape};

/// A teacher that fails this many tasks, and solves none, ends the search.
const HOPELESS_AFTER: usize = 20;
/// So may one that the cap has stopped this often, and more often than not.
const CAPPED_ATTEMPTS: f64 = 5.0;
/// Until an attempt has ended, the money is taken to buy this many of the teacher's.
const ASSUMED_ATTEMPTS: f64 = 30.0;
/// A batch may take this share of the money that is left: with the teacher, and without.
const PAIRED_SHARE: f64 = 0.75;
const UNPAIRED_SHARE: f64 = 0.5;
/// This share of the money is added to each price, or trifles would win for being cheap.
const OVERHEAD: f64 = 0.1;
/// A batch that adds less than this to the saving is not worth anyone's money.
const LEAST_GAIN: f64 = 0.001;
/// A policy that the model doubts gets more tasks only if it would save this much more than the pick.
const LEAST_FURTHER_SAVING: f64 = 0.1;
/// With money left, the pick meets the teacher on this many tasks.
const TASKS_TO_CONFIRM: usize = 10;
/// No batch is imagined longer, since it would take long and change no choice.
const LONGEST_BATCH: usize = 200;
/// However slim their chances, so many candidates are shown beside the teacher.
const LEAST_CANDIDATES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Run(Cell),
    /// Nothing can be chosen until a pending attempt ends.
    Wait,
    /// No attempt that the money can buy would change the verdict.
    Stop,
}

pub fn next(space: &Space, evidence: &Evidence, left: Usd) -> Next {
    let mut standings = Standings::new(space, evidence);
    if !standings.model.knows_costs {
        for (arm, cost) in standings.arm_costs.iter_mut().enumerate() {
            let ratio = standings.model.place(arm).map_or(1.0, |at| standings.model.cost_ratio(at));
            *cost = ratio * left.dollars() / ASSUMED_ATTEMPTS;
        }
    }
    let promised: f64 = evidence.pending().iter().map(|cell| standings.arm_costs[cell.arm]).sum();
    let reached = |arm: &usize| evidence.column(*arm, Slot::First).first_open().min(space.tasks);
    let reached = standings.model.arms.iter().map(reached).collect();
    let view = View { space, evidence, money: left.dollars() - promised, reached, standings };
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
    /// By place in the model, the first task that the arm has not been given.
    reached: Vec<usize>,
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

/// A way to spend on some policies that start with one arm.
struct Purpose<'a, 'b> {
    policies: &'b [&'a Standing],
    /// Whether the teacher meets the same tasks.
    is_paired: bool,
    /// What the second step is expected to add to a task's price.
    step_price: f64,
}

/// A batch that could be bought, and the attempt that it starts with.
struct Offer {
    cell: Cell,
    gain: f64,
    price: f64,
}

impl View<'_> {
    fn choose(&self) -> Option<Cell> {
        let teacher = &self.standings.teacher;
        let is_hopeless = teacher.tasks >= HOPELESS_AFTER && teacher.successes() == 0.0;
        if is_hopeless
            || self.is_spoilt_by_the_cap()
            || self.standings.policies.is_empty() && self.space.arms.len() == 1
        {
            return None;
        }
        if !self.evidence.tried().contains(&TEACHER) {
            return self.advance(&Policy::direct(TEACHER), 0, 0).map(|advance| advance.cell);
        }
        let policies = &self.standings.policies;
        let picked = pick(policies, self.space.gate);
        let proven = picked.is_some_and(|picked| is_proven(picked, self.space, self.evidence));
        let leader = picked.or_else(|| front_runner(policies)).map_or(TEACHER, Standing::first_arm);
        let variant = (!proven && teacher.successes() > 0.0)
            .then(|| next_variant(self.space, self.evidence, &self.standings, leader))
            .flatten()
            .and_then(|arm| self.first_tasks(&Policy::direct(arm)));
        if variant.is_some() && variants_are_due(self.space, self.evidence) {
            return variant;
        }
        let is_idle = self.evidence.pending().is_empty();
        self.best_buy(picked.filter(|_| proven))
            .or_else(|| self.towards_proof(picked.filter(|_| !proven)?))
            .or_else(|| picked.is_none().then(|| self.something_to_show()).flatten())
            .or_else(|| self.while_it_passes(picked))
            .or(variant.filter(|_| is_idle))
            .or_else(|| self.to_confirm(picked?))
    }

    /// Attempts that the cap stopped have to be paid for again under a higher one.
    fn is_spoilt_by_the_cap(&self) -> bool {
        let Standings { teacher, policies, .. } = &self.standings;
        let capped = teacher.teacher_capped.total();
        let is_passing = |it: &Standing| {
            matches!(objection(it, self.space.gate), None | Some(Objection::TooUncertain))
        };
        capped >= CAPPED_ATTEMPTS
            && 2.0 * capped > teacher.tasks as f64
            && !policies.iter().any(is_passing)
    }

    fn may_try(&self, arm: usize) -> bool {
        let tried = self.evidence.tried();
        tried.contains(&arm) || tried.len() <= self.space.most_arms
    }

    /// The start of the batch that adds most, per dollar, to the worth of the final pick.
    fn best_buy(&self, proven: Option<&Standing>) -> Option<Cell> {
        // An arm that has not run tells nothing of the tasks, even if some are closed to it.
        let arms = self.standings.model.arms.iter().zip(&self.reached);
        let has_run = |arm: &usize| self.evidence.tried().contains(arm);
        let met: Vec<usize> = arms.map(|(arm, to)| if has_run(arm) { *to } else { 0 }).collect();
        let lookahead = Lookahead::new(self.space, &self.standings, &met);
        // A proof leaves no risk to avoid, so only a rival that may be cheaper is of use.
        let is_beaten = |standing: &Standing| {
            proven.is_some_and(|proven| {
                let is_no_cheaper = standing.expected_saving() <= proven.expected_saving();
                standing.first_arm() == proven.first_arm()
                    || is_no_cheaper && standing.tally.tasks > 0
            })
        };
        let offers = (self.standings.policies)
            .chunk_by(|one, other| one.first_arm() == other.first_arm())
            .filter(|policies| self.may_try(policies[0].first_arm()))
            .filter(|policies| !policies.iter().all(is_beaten))
            .flat_map(|policies| self.offers(&lookahead, policies));
        let value = |offer: &Offer| offer.gain / (offer.price + OVERHEAD * self.money + 1e-9);
        let worthwhile = offers.filter(|offer| offer.gain >= LEAST_GAIN);
        worthwhile.min_by(|a, b| value(b).total_cmp(&value(a))).map(|offer| offer.cell)
    }

    /// For the policies that start with one arm.
    fn offers<'a>(&self, lookahead: &Lookahead<'a>, policies: &'a [Standing]) -> Vec<Offer> {
        // These need no attempts but the arm's and the teacher's.
        let (free, with_own_step): (Vec<&Standing>, Vec<&Standing>) =
            policies.iter().partition(|it| {
                it.policy.shape() != Shape::Repair
                    && it.policy.steps.get(1).is_none_or(|step| step.arm == TEACHER)
            });
        let for_free =
            [true, false].map(|is_paired| Purpose { policies: &free, is_paired, step_price: 0.0 });
        let for_own_steps = with_own_step.chunks(1).map(|policies| {
            let second = self.standings.arm_costs[policies[0].policy.steps[1].arm];
            Purpose {
                policies,
                is_paired: true,
                step_price: policies[0].belief.hand_over_rate * second,
            }
        });
        let purposes = for_free.into_iter().chain(for_own_steps);
        purposes.filter_map(|purpose| self.offer(lookahead, &purpose)).collect()
    }

    fn offer<'a>(&self, lookahead: &Lookahead<'a>, purpose: &Purpose<'a, '_>) -> Option<Offer> {
        let Purpose { policies, is_paired, step_price } = *purpose;
        let leader = policies.first()?;
        let (arm, tally) = (leader.first_arm(), &leader.tally);
        let place = self.standings.model.place(arm)?;
        let own_from = self.reached[place];
        let teacher_from = self.reached[TEACHER];
        let (start, share, least_tasks, cell) = if is_paired {
            let lacking = LEAST_TASKS.min(self.space.tasks).saturating_sub(tally.tasks);
            let advance = self.advance(&leader.policy, tally.frontier, tally.tasks)?;
            (tally.frontier, PAIRED_SHARE, lacking.max(1), advance.cell)
        } else {
            (own_from, UNPAIRED_SHARE, 1, Cell::first(arm, own_from))
        };
        let teacher_to = |end: usize| if is_paired { end.max(teacher_from) } else { teacher_from };
        let costs = &self.standings.arm_costs;
        let price = |end: usize| {
            costs[arm] * end.saturating_sub(own_from) as f64
                + costs[TEACHER] * (teacher_to(end) - teacher_from) as f64
                + step_price * (end - start) as f64
        };
        let ends: Vec<usize> = (start + 1..=self.space.tasks.min(start + LONGEST_BATCH)).collect();
        let affordable = ends.partition_point(|end| price(*end) <= share * self.money);
        let end = *ends.get(affordable.max(least_tasks) - 1)?;
        if price(end) >= self.money || self.runs_too_far_ahead(cell) {
            return None;
        }
        let tasks = own_from..end.max(own_from);
        let batch = Batch { place, tasks, teacher_tasks: teacher_from..teacher_to(end) };
        let gain = lookahead.gain(&batch, policies, end.min(teacher_to(end)));
        Some(Offer { cell, gain, price: price(end) })
    }

    /// With many workers, an arm runs no further ahead of its results than they reach themselves.
    fn runs_too_far_ahead(&self, cell: Cell) -> bool {
        let running = self.evidence.pending().iter().filter(|it| it.arm == cell.arm).count();
        running >= 3 && running >= self.evidence.column(cell.arm, cell.slot).seen().count() + 3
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

    /// More tasks for a policy that would save more than the pick, and has only doubt against it.
    /// The model may expect little of it, but the user sees it pass, and has money left to settle it.
    fn while_it_passes(&self, picked: Option<&Standing>) -> Option<Cell> {
        let to_beat = picked.map_or(0.0, Standing::expected_saving);
        let passing = self.standings.policies.iter().filter(|it| {
            it.expected_saving() > to_beat + LEAST_FURTHER_SAVING
                && objection(it, self.space.gate) == Some(Objection::TooUncertain)
        });
        self.next_pair(best(passing, promise)?)
    }

    /// No verdict should rest on a handful of tasks while there is money for more.
    fn to_confirm(&self, picked: &Standing) -> Option<Cell> {
        let advance = self.advance(&picked.policy, picked.tally.frontier, picked.tally.tasks)?;
        self.next_pair(picked).filter(|_| advance.tasks_before < TASKS_TO_CONFIRM)
    }

    fn next_pair(&self, Standing { policy, tally, .. }: &Standing) -> Option<Cell> {
        let cell = self.advance(policy, tally.frontier, tally.tasks)?.cell;
        (!self.runs_too_far_ahead(cell)).then_some(cell)
    }

    /// Where no switch is in reach, the report should still say how the likeliest candidates did.
    fn something_to_show(&self) -> Option<Cell> {
        let mut policies: Vec<&Standing> = self.standings.policies.iter().collect();
        policies.dedup_by_key(|standing| standing.first_arm());
        policies.retain(|standing| self.may_try(standing.first_arm()));
        let is_tried = |it: &Standing| self.evidence.tried().contains(&it.first_arm());
        policies
            .sort_by(|a, b| is_tried(b).cmp(&is_tried(a)).then(promise(b).total_cmp(&promise(a))));
        policies.iter().take(LEAST_CANDIDATES).find_map(|it| self.first_tasks(&it.policy))
    }

    /// The next of the few tasks that it takes to judge a policy at all.
    fn first_tasks(&self, policy: &Policy<usize>) -> Option<Cell> {
        let advance = self.advance(policy, 0, 0)?;
        (advance.tasks_before < FIRST_TASKS).then_some(advance.cell)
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
