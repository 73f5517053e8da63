//! The loop of a job: ask the search, start a worker, and take in what it brings.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::JoinSet;

use super::concurrency::Pace;
use super::worker::{Work, Workshop};
use crate::experiment::attempt::Ending;
use crate::experiment::bill::Bill;
use crate::experiment::event::Event;
use crate::experiment::id::AttemptId;
use crate::experiment::money::Usd;
use crate::experiment::policy::Shape;
use crate::experiment::problem::Problem;
use crate::project::store::draws::{Draw, DrawId};
use crate::project::store::jobs::Status;
use crate::provider::meter::Reading;
use crate::report::stored::take_in;
use crate::search::allocation::{Next, next};
use crate::search::evidence::{Cell, Evidence, Slot, State};
use crate::search::space::TEACHER;
use crate::system::disk::require_room;

pub const TICK: Duration = Duration::from_millis(200);
/// A cell is given up after this many faults.
const TRIES: u32 = 3;
/// A teacher that has had this many faults, and nothing else, is not going to work.
const FAULTS_FROM_THE_START: u32 = 6;

/// The dispatcher owns all of a running job's state. Workers only report to it.
pub struct Dispatcher {
    workshop: Arc<Workshop>,
    budget: Usd,
    evidence: Evidence,
    /// The attempt behind each first cell, for the repairs that go on from it.
    first_attempts: HashMap<Cell, AttemptId>,
    faults: HashMap<Cell, u32>,
    /// The draws after which a cell was given up, since the job started or resumed.
    lost: Vec<DrawId>,
    out_of_money: bool,
    pace: Pace,
    running: JoinSet<(Cell, Result<Option<Draw>>)>,
    reading: Reading,
}

/// Why a job stops before its verdict.
enum Stopped {
    By(Status),
    Failed(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Stopped {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Dispatcher {
    pub fn new(workshop: Arc<Workshop>, budget: Usd, workers: usize) -> Self {
        let reading = workshop.meter.readings().borrow().clone();
        Self {
            evidence: workshop.plan.blank_evidence(),
            workshop,
            budget,
            first_attempts: HashMap::new(),
            faults: HashMap::new(),
            lost: Vec::new(),
            out_of_money: false,
            pace: Pace::new(workers),
            running: JoinSet::new(),
            reading,
        }
    }

    /// Returns how the job ended, once no worker is left.
    pub async fn run(mut self) -> Result<Status> {
        let ended = self.search().await;
        self.workshop.stop.cancel();
        while let Some(joined) = self.running.join_next().await {
            if let Ok((_, Ok(Some(draw)))) = joined {
                self.announce(&draw);
            }
        }
        match ended {
            Ok(()) => Ok(Status::Completed),
            Err(Stopped::By(status)) => Ok(status),
            Err(Stopped::Failed(error)) => Err(error),
        }
    }

    async fn search(&mut self) -> Result<(), Stopped> {
        let ungraded = self.recall()?;
        self.work_through(ungraded).await?;
        // Nothing is paid for while stored evidence is unread. Repairs follow their parents.
        for repairs in [false, true] {
            let stored = self.stored_work(repairs)?;
            self.work_through(stored).await?;
        }
        loop {
            while self.running.len()
                < self.pace.at_once(self.left(), self.reading.largest_reservation)
            {
                let Next::Run(cell) = next(&self.workshop.plan.space, &self.evidence, self.left())
                else {
                    break;
                };
                self.start(self.work_for(cell));
            }
            if self.running.is_empty() {
                return Ok(());
            }
            self.wait().await?;
        }
    }

    async fn work_through(&mut self, mut queue: VecDeque<Work>) -> Result<(), Stopped> {
        while !queue.is_empty() || !self.running.is_empty() {
            let room = self.pace.at_once(self.budget, Usd::ZERO).saturating_sub(self.running.len());
            for work in queue.drain(..room.min(queue.len())) {
                self.start(work);
            }
            self.wait().await?;
        }
        Ok(())
    }

    /// Takes in the job's earlier draws, and returns those that still lack an outcome or a grade.
    fn recall(&mut self) -> Result<VecDeque<Work>> {
        let (workshop, mut ungraded) = (self.workshop.clone(), VecDeque::new());
        workshop.store.each_draw(&workshop.job, |draw| {
            if self.take_in(&draw) {
                return Ok(());
            } else if draw.attempt.ending.is_evidence() {
                ungraded.push_back(Work::Grade(Box::new(draw)));
            } else if let Some(lease) = workshop.store.lease(&draw.attempt.id)? {
                ungraded.push_front(Work::Collect(Box::new(draw), Box::new(lease)));
            }
            Ok(())
        })?;
        Ok(ungraded)
    }

    /// The open cells that earlier jobs have attempts for, in the order in which they were made.
    fn stored_work(&self, repairs: bool) -> Result<VecDeque<Work>> {
        let Workshop { store, keys, plan, .. } = &*self.workshop;
        let arms: HashMap<&str, usize> =
            self.first_attempts.iter().map(|(cell, id)| (id.as_str(), cell.arm)).collect();
        let mut found = HashMap::new();
        for task in 0..plan.tasks.len() {
            for (position, key) in store.reuse_keys(keys.task_prefix(task))? {
                let Some(cell) = keys.cell(task, &key, |parent| arms.get(parent).copied()) else {
                    continue;
                };
                let wanted = match cell.slot {
                    Slot::First => !repairs,
                    Slot::Again => !repairs && plan.space.allows(Shape::Retry),
                    Slot::Repair(_) => repairs && plan.space.allows(Shape::Repair),
                };
                if wanted && *self.evidence.column(cell.arm, cell.slot).at(task) == State::Open {
                    let (_, key) = self.workshop.order_for(cell, self.parent_of(cell))?;
                    found.extend(store.reusable(&key)?.map(|_| (cell, position)));
                }
            }
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_by_key(|(_, position)| *position);
        Ok(found.into_iter().map(|(cell, _)| self.work_for(cell)).collect())
    }

    fn parent_of(&self, cell: Cell) -> Option<&AttemptId> {
        let Slot::Repair(arm) = cell.slot else { return None };
        self.first_attempts.get(&Cell::first(arm, cell.task))
    }

    fn work_for(&self, cell: Cell) -> Work {
        Work::Draw(cell, self.parent_of(cell).cloned())
    }

    fn left(&self) -> Usd {
        if self.out_of_money { Usd::ZERO } else { self.budget - self.reading.spent }
    }

    fn start(&mut self, work: Work) {
        let (workshop, cell) = (self.workshop.clone(), work.cell());
        self.evidence.set(cell, State::Pending);
        self.running.spawn(async move { (cell, workshop.carry_out(work).await) });
    }

    /// Until a worker ends, or for a tick.
    async fn wait(&mut self) -> Result<(), Stopped> {
        let joined = tokio::time::timeout(TICK, self.running.join_next()).await.ok().flatten();
        let reading = self.workshop.meter.readings().borrow().clone();
        self.pace.observe(&reading, joined.is_some());
        if (reading.spent, reading.reserved) != (self.reading.spent, self.reading.reserved) {
            self.workshop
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
        } else if self.workshop.environment.interrupt.is_cancelled() {
            return Err(Stopped::By(Status::Interrupted));
        } else if self.workshop.store.cancel_requested(&self.workshop.job)? {
            return Err(Stopped::By(Status::Cancelled));
        }
        let Some((cell, draw)) = drawn else { return Ok(()) };
        self.evidence.set(cell, State::Open);
        Ok(draw?.map_or(Ok(()), |draw| self.settle(draw))?)
    }

    fn settle(&mut self, mut draw: Draw) -> Result<()> {
        match draw.attempt.ending.clone() {
            Ending::Cut => self.out_of_money = true,
            Ending::Fault(fault) => {
                // Else every further attempt would be a fault, and count against its arm.
                require_room(&std::env::temp_dir())?;
                let faults = self.faults.entry(draw.cell).or_default();
                *faults += 1;
                draw.lost = *faults >= TRIES;
                if draw.lost {
                    self.workshop.store.set_draw_lost(draw.id, true)?;
                    self.lost.push(draw.id);
                }
                self.fail_if_the_teacher_never_works(&fault)?;
            }
            Ending::Finished | Ending::OverLimit(_) => self.out_of_money |= draw.grade.is_none(),
        }
        self.take_in(&draw);
        Ok(())
    }

    fn fail_if_the_teacher_never_works(&self, fault: &str) -> Result<()> {
        let limit = FAULTS_FROM_THE_START.min(TRIES * self.workshop.plan.tasks.len() as u32);
        let faults =
            self.faults.iter().filter(|(cell, _)| cell.arm == TEACHER).map(|(_, count)| count);
        if faults.sum::<u32>() < limit || self.first_attempts.keys().any(|cell| cell.arm == TEACHER)
        {
            return Ok(());
        }
        // The fault was the setup's, so a resumed job tries these cells again.
        for draw in &self.lost {
            self.workshop.store.set_draw_lost(*draw, false)?;
        }
        let help = "mend the cause and resume; but after a change to loop.yaml, such as a further \
                    path in sandbox.read, start a new job";
        let message = format!("every attempt of the teacher ended in a fault: {fault}");
        Err(Problem::failure(message).help(help).into())
    }

    /// False if the draw is no evidence.
    fn take_in(&mut self, draw: &Draw) -> bool {
        if take_in(&mut self.evidence, draw, &self.workshop.plan).is_none() {
            return false;
        }
        if draw.cell.slot == Slot::First && !draw.lost {
            self.first_attempts.insert(draw.cell, draw.attempt.id.clone());
        }
        true
    }

    fn announce(&self, draw: &Draw) {
        let (Workshop { environment, plan, .. }, attempt) = (&*self.workshop, &draw.attempt);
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
