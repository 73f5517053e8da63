//! The loop of a job: ask the search, start a worker, and take in what it brings.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::JoinSet;

use super::concurrency::ConcurrencyLimit;
use super::outages::Outages;
use super::worker::{Wanted, WorkItem, Worker};
use crate::experiment::attempt::Ending;
use crate::experiment::bill::{Bill, Purpose};
use crate::experiment::event::Event;
use crate::experiment::id::AttemptId;
use crate::experiment::money::Usd;
use crate::experiment::policy::Shape;
use crate::experiment::problem::Problem;
use crate::project::plan::Plan;
use crate::project::store::draws::{Draw, DrawId};
use crate::project::store::jobs::JobStatus;
use crate::provider::meter::AccountStatus;
use crate::report::stored::take_in;
use crate::search::allocation::{Next, next};
use crate::search::evidence::{Cell, Evidence, Slot, State};
use crate::search::space::TEACHER;
use crate::system::diagnostics::attempt_span;
use crate::system::disk::{require_room, temp_folder};

pub const TICK: Duration = Duration::from_millis(200);
/// A cell is given up after this many faults.
const TRIES: u32 = 3;
/// A teacher that has had this many faults, and nothing else, is not going to work.
const FAULTS_FROM_THE_START: u32 = 6;

/// The dispatcher owns all of a running job's state. Workers only report to it.
pub struct Dispatcher {
    worker: Arc<Worker>,
    /// The workers' plan, and what the job has learnt of default efforts since.
    plan: Plan,
    budget: Usd,
    evidence: Evidence,
    /// The attempt behind each first cell, for the repairs that go on from it.
    first_attempts: HashMap<Cell, AttemptId>,
    /// By cell, and by whether they were the provider's.
    faults: HashMap<(Cell, bool), u32>,
    outages: Outages,
    has_explained_pace: bool,
    /// The draws after which a cell was given up, since the job started or resumed.
    lost: Vec<DrawId>,
    out_of_money: bool,
    concurrency: ConcurrencyLimit,
    running: JoinSet<(Cell, Result<Option<Draw>>)>,
    reading: AccountStatus,
}

/// Stored attempts are taken in this order. The teacher's tell its effort and the cap, which decide
/// which others fit, and repairs follow their parents.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    Teacher,
    CleanStarts,
    Repairs,
}

/// Why a job stops before its verdict.
enum Stopped {
    By(JobStatus),
    Failed(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Stopped {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Dispatcher {
    pub fn new(worker: Arc<Worker>, budget: Usd, workers: usize) -> Self {
        let reading = worker.meter.readings().borrow().clone();
        Self {
            evidence: worker.plan.blank_evidence(),
            plan: worker.plan.clone(),
            outages: Outages::new(&worker.plan),
            has_explained_pace: false,
            worker,
            budget,
            first_attempts: HashMap::new(),
            faults: HashMap::new(),
            lost: Vec::new(),
            out_of_money: false,
            concurrency: ConcurrencyLimit::new(workers),
            running: JoinSet::new(),
            reading,
        }
    }

    /// Returns how the job ended, once no worker is left.
    pub async fn run(mut self) -> Result<JobStatus> {
        let ended = self.search().await;
        self.worker.stop.cancel();
        while let Some(joined) = self.running.join_next().await {
            if let Ok((_, Ok(Some(draw)))) = joined {
                self.announce(&draw);
            }
        }
        match ended {
            Ok(()) => Ok(JobStatus::Completed),
            Err(Stopped::By(status)) => Ok(status),
            Err(Stopped::Failed(error)) => Err(error),
        }
    }

    async fn search(&mut self) -> Result<(), Stopped> {
        let ungraded = self.recall()?;
        self.work_through(ungraded).await?;
        // Nothing is paid for while stored evidence is unread.
        for round in [Round::Teacher, Round::CleanStarts, Round::Repairs] {
            let stored = self.stored_work(round)?;
            self.work_through(stored).await?;
        }
        loop {
            self.fill_places();
            if self.running.is_empty() && self.reading.overloaded.is_empty() {
                return self.conclude();
            }
            self.wait().await?;
        }
    }

    fn fill_places(&mut self) {
        let reservation = self.reading.largest_reservation;
        let at_once = self.concurrency.at_once(self.left(), reservation);
        // An attempt that waits out an overload holds no money, and leaves its place to another.
        let places = at_once + self.reading.overloaded.len().min(self.concurrency.workers);
        while self.running.len() < places && !self.outages.is_full() {
            match next(&self.plan.space, &self.evidence, self.left()) {
                Next::Run(cell)
                    if self.outages.put_off(cell, &self.reading, &mut self.evidence) => {}
                Next::Run(cell) if !self.may_be_the_teacher(cell.arm) => {
                    self.start(WorkItem::Draw(self.wanted(cell)));
                }
                _ => return,
            }
        }
        // Near its end, every job has little left.
        if !self.has_explained_pace && self.left() > self.reading.spent {
            let notice = self.concurrency.reservation_notice(self.left(), reservation);
            self.has_explained_pace = notice.map(|notice| self.warn(notice)).is_some();
        }
    }

    fn conclude(&mut self) -> Result<(), Stopped> {
        if let Some(problem) = self.outages.failure() {
            return Err(problem.into());
        }
        self.plan.warnings.extend(self.outages.warnings());
        Ok(self.worker.store.set_plan(&self.worker.job, &self.plan)?)
    }

    fn warn(&self, message: String) {
        self.worker.environment.emit(Event::Warning { message });
    }

    async fn work_through(&mut self, mut queue: VecDeque<WorkItem>) -> Result<(), Stopped> {
        while !queue.is_empty() || !self.running.is_empty() {
            let room =
                self.concurrency.at_once(self.budget, Usd::ZERO).saturating_sub(self.running.len());
            for work in queue.drain(..room.min(queue.len())) {
                self.start(work);
            }
            self.wait().await?;
        }
        Ok(())
    }

    /// Takes in the job's earlier draws, and returns those that still lack an outcome or a grade.
    fn recall(&mut self) -> Result<VecDeque<WorkItem>> {
        let worker = self.worker.clone();
        let mut ungraded = VecDeque::new();
        worker.store.each_draw(&worker.job, |draw| {
            if self.take_in(&draw)? {
                return Ok(());
            } else if draw.attempt.ending.is_evidence() {
                ungraded.push_back(WorkItem::Grade(Box::new(draw)));
            } else if let Some(lease) = worker.store.lease(&draw.attempt.id)? {
                ungraded.push_front(WorkItem::Collect(Box::new(draw), Box::new(lease)));
            }
            Ok(())
        })?;
        Ok(ungraded)
    }

    /// The open cells that earlier jobs have attempts for, in the order in which they were made.
    fn stored_work(&self, round: Round) -> Result<VecDeque<WorkItem>> {
        let Worker { store, keys, .. } = &*self.worker;
        let arms: HashMap<&str, usize> =
            self.first_attempts.iter().map(|(cell, id)| (id.as_str(), cell.arm)).collect();
        let cap = self.plan.cap(&self.evidence, self.budget);
        let mut found = HashMap::new();
        for task in 0..self.plan.tasks.len() {
            for prefix in keys.task_prefixes(task) {
                for (position, key) in store.reuse_keys(prefix)? {
                    let cell = keys.cell(task, &key, |parent| arms.get(parent).copied());
                    found.extend(cell.filter(|cell| self.is_due(*cell, round)).zip(Some(position)));
                }
            }
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_by_key(|(_, position)| *position);
        let mut work = VecDeque::new();
        for (cell, _) in found {
            let wanted = Wanted { cell, parent: self.parent_of(cell), cap };
            if store.reusable(&self.worker.order_for(&wanted)?.1)?.is_some() {
                work.push_back(WorkItem::Draw(wanted));
            }
        }
        Ok(work)
    }

    fn is_due(&self, cell: Cell, round: Round) -> bool {
        let is_in_round = match (round, cell.slot) {
            (Round::Teacher, Slot::First) => cell.arm == TEACHER,
            (Round::CleanStarts, Slot::First) => true,
            (Round::CleanStarts, Slot::Again) => self.plan.space.allows(Shape::Retry),
            (Round::Repairs, Slot::Repair(_)) => self.plan.space.allows(Shape::Repair),
            _ => false,
        };
        is_in_round && *self.evidence.column(cell.arm, cell.slot).at(cell.task) == State::Open
    }

    fn parent_of(&self, cell: Cell) -> Option<AttemptId> {
        let Slot::Repair(arm) = cell.slot else { return None };
        self.first_attempts.get(&Cell::first(arm, cell.task)).cloned()
    }

    fn wanted(&self, cell: Cell) -> Wanted {
        let cap = self.plan.cap(&self.evidence, self.budget);
        Wanted { cell, parent: self.parent_of(cell), cap }
    }

    /// Whether the teacher's first attempt, which is running, may show that it has this arm's effort.
    fn may_be_the_teacher(&self, arm: usize) -> bool {
        let mut ended = self.evidence.column(TEACHER, Slot::First).seen();
        self.plan.lacks_effort(TEACHER)
            && self.plan.is_teacher_at_an_effort(arm)
            && ended.next().is_none()
            && self.evidence.pending().iter().any(|cell| cell.arm == TEACHER)
    }

    fn left(&self) -> Usd {
        if self.out_of_money { Usd::ZERO } else { self.budget - self.reading.spent }
    }

    fn start(&mut self, work: WorkItem) {
        let worker = self.worker.clone();
        let cell = work.cell();
        self.evidence.set(cell, State::Pending);
        self.running.spawn(async move { (cell, worker.carry_out(work).await) });
    }

    /// Until a worker ends, or for a tick.
    async fn wait(&mut self) -> Result<(), Stopped> {
        let joined = tokio::time::timeout(TICK, self.running.join_next()).await.ok().flatten();
        let reading = self.worker.meter.readings().borrow().clone();
        self.concurrency.observe(&reading, joined.is_some());
        if (reading.spent, reading.reserved) != (self.reading.spent, self.reading.reserved) {
            self.worker
                .environment
                .emit(Event::Spend { spend_usd: reading.spent, reserved_usd: reading.reserved });
        }
        self.reading = reading;
        let drawn = joined.transpose()?;
        if let Some((_, Ok(Some(draw)))) = &drawn {
            self.announce(draw);
        }
        if let Some(halt) = self.reading.halt.clone() {
            return Err(halt.into());
        } else if self.worker.environment.interrupt.is_cancelled() {
            return Err(Stopped::By(JobStatus::Interrupted));
        } else if self.worker.store.cancel_requested(&self.worker.job)? {
            return Err(Stopped::By(JobStatus::Cancelled));
        }
        self.outages
            .observe(&self.reading, &mut self.evidence)
            .into_iter()
            .for_each(|it| self.warn(it));
        let Some((cell, draw)) = drawn else { return Ok(()) };
        self.evidence.set(cell, State::Open);
        Ok(draw?.map_or(Ok(()), |draw| self.settle(draw))?)
    }

    fn settle(&mut self, mut draw: Draw) -> Result<()> {
        match draw.attempt.ending.clone() {
            Ending::Cut | Ending::Fault(_) if self.outages.is_down(draw.cell.arm) => {}
            Ending::Cut => self.out_of_money = true,
            Ending::Fault(fault) => {
                // Else every further attempt would be a fault, and count against its arm.
                require_room(&temp_folder())?;
                let faults =
                    self.faults.entry((draw.cell, draw.attempt.provider_fault)).or_default();
                *faults += 1;
                draw.lost = *faults >= TRIES;
                if draw.lost {
                    self.worker.store.set_draw_lost(draw.id, true)?;
                    self.lost.push(draw.id);
                }
                self.fail_if_the_teacher_never_works(&fault)?;
            }
            Ending::Finished | Ending::OverLimit(_) => self.out_of_money |= draw.grade.is_none(),
        }
        self.take_in(&draw).map(drop)
    }

    fn fail_if_the_teacher_never_works(&self, fault: &str) -> Result<()> {
        let limit = FAULTS_FROM_THE_START.min(TRIES * self.plan.tasks.len() as u32);
        let faults =
            self.faults.iter().filter(|((cell, _), _)| cell.arm == TEACHER).map(|(_, count)| count);
        if faults.sum::<u32>() < limit || self.first_attempts.keys().any(|cell| cell.arm == TEACHER)
        {
            return Ok(());
        }
        // The fault was the setup's, so a resumed job tries these cells again.
        for draw in &self.lost {
            self.worker.store.set_draw_lost(*draw, false)?;
        }
        let help = "mend the cause and resume; but after a change to loop.yaml, such as a further \
                    path in sandbox.read, start a new job";
        let message = format!("every attempt of the teacher ended in a fault: {fault}");
        Err(Problem::failure(message).help(help).into())
    }

    /// False if the draw is no evidence.
    fn take_in(&mut self, draw: &Draw) -> Result<bool> {
        self.learn_default_effort(draw)?;
        if take_in(&mut self.evidence, draw, &self.plan).is_none() {
            return Ok(false);
        }
        if draw.cell.slot == Slot::First && !draw.lost {
            self.first_attempts.insert(draw.cell, draw.attempt.id.clone());
        }
        Ok(true)
    }

    fn learn_default_effort(&mut self, draw: &Draw) -> Result<()> {
        if !self.plan.lacks_effort(draw.cell.arm) {
            return Ok(());
        }
        let mut own = draw.bills.iter().filter(|bill| bill.purpose == Purpose::Agent);
        let Some(effort) = own.find_map(|bill| bill.effort.as_deref()) else { return Ok(()) };
        self.plan.learn_default_effort(&draw.attempt.arm, effort);
        self.plan.rule_out_twin(&mut self.evidence);
        self.worker.store.set_plan(&self.worker.job, &self.plan)
    }

    fn announce(&self, draw: &Draw) {
        let Worker { environment, plan, .. } = &*self.worker;
        let attempt = &draw.attempt;
        let _logged = attempt_span(&self.worker.job, &attempt.id).entered();
        let arm = attempt.arm.id();
        tracing::info!(%arm, ending = attempt.ending.name(), draw.reused, "attempt ended");
        environment.emit(Event::AttemptEnded {
            attempt: attempt.id.clone(),
            task: plan.tasks[draw.cell.task].id.clone(),
            arm: plan.arms[draw.cell.arm].id(),
            ending: attempt.ending.name(),
            success: draw.grade.as_ref().map(|(_, grade)| grade.success(&attempt.ending)),
            cost_usd: draw.bills.iter().map(Bill::spend).sum(),
            reused: draw.reused,
        });
        for message in attempt.warnings.iter().filter(|_| !draw.reused).cloned() {
            environment.emit(Event::Warning { message });
        }
    }
}
