//! The budget, and all else that a meter's passes share.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use tokio::sync::watch;

use super::bound::Surprises;
use super::setup::{AccountStatus, MeterSetup, RetryPolicy};
use crate::experiment::bill::Bill;
use crate::experiment::money::Usd;
use crate::experiment::problem::Problem;
use crate::provider::catalog::Model;
use crate::provider::discovery::{TYPICAL_MIX, price_ratio};

/// So many requests given up in a row are an outage, unless they are all for one candidate.
const OUTAGE_FAILURES: usize = 4;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Account {
    pub setup: MeterSetup,
    pub retry_policy: RetryPolicy,
    pub reading: watch::Sender<AccountStatus>,
    pub surprises: Mutex<Surprises>,
    /// Requests take the budget one by one, and in order, so that a large one can't starve.
    queue: tokio::sync::Mutex<()>,
    /// The models of the requests given up since the last one that went through.
    given_up: Mutex<Vec<String>>,
}

impl Account {
    pub fn new(setup: MeterSetup, retry_policy: RetryPolicy) -> Self {
        let reading =
            watch::Sender::new(AccountStatus { spent: setup.spent, ..AccountStatus::default() });
        let (surprises, queue, given_up) = Default::default();
        Self { setup, retry_policy, reading, surprises, queue, given_up }
    }

    /// The model of this name, if a pass for the model `own` may call it.
    pub fn permit(&self, name: &str, own: &str) -> Result<&Model> {
        let MeterSetup { prices, teacher, allowed_models, .. } = &self.setup;
        let model = prices.model(name)?;
        let allowed = |name: &String| prices.model(name).is_ok_and(|other| other.id == model.id);
        let is_dearer = |other| price_ratio(prices, name, other, TYPICAL_MIX).map(|it| it > 1.0);
        if is_dearer(teacher.as_str())? && is_dearer(own)? && !allowed_models.iter().any(allowed) {
            let help = format!("add it to providers.{}.allowedModels", prices.provider);
            let message = format!("{name} is dearer than the teacher, {teacher}");
            return Err(Problem::input(message).help(help).into());
        }
        Ok(model)
    }

    /// Once `wanted` is free, or nothing is left to wait for, holds what `take` makes of the free
    /// money. `None` after a halt. The caller puts it in a guard at once.
    pub async fn hold<T>(
        &self,
        wanted: Usd,
        take: impl FnOnce(Usd) -> Option<(Usd, T)>,
    ) -> Option<(Usd, T)> {
        let _turn = self.queue.lock().await;
        let free = |now: &AccountStatus| self.setup.budget - now.spent - now.reserved;
        let decidable = |now: &AccountStatus| {
            now.halt.is_some() || now.reserved == Usd::ZERO || wanted <= free(now)
        };
        self.reading.subscribe().wait_for(decidable).await.ok()?;
        let mut taken = None;
        self.reading.send_modify(|now| {
            taken = take(free(now)).filter(|_| now.halt.is_none());
            now.reserved += taken.as_ref().map_or(Usd::ZERO, |(amount, _)| *amount);
            now.largest_reservation = now.largest_reservation.max(wanted);
        });
        taken
    }

    pub fn release(&self, reserved: Usd, spent: Usd) {
        self.reading.send_modify(|now| {
            now.reserved = now.reserved - reserved;
            now.spent += spent;
        });
    }

    /// False, after a halt, if the bill can't be stored.
    pub async fn record(&self, bill: &Bill) -> bool {
        let bill_store = self.setup.bill_store.clone();
        let bill = bill.clone();
        let written = tokio::task::spawn_blocking(move || bill_store.record(&bill)).await;
        let Err(error) = written.unwrap_or_else(|lost| Err(lost.into())) else { return true };
        self.halt(
            Problem::failure(format!("a bill can't be stored: {error:#}"))
                .help("check the disk, then resume"),
        );
        false
    }

    pub fn halt(&self, problem: Problem) {
        self.reading.send_modify(|now| {
            now.halt.get_or_insert(problem);
        });
    }

    pub fn count_failure(&self) {
        self.reading.send_modify(|now| now.provider_failures += 1);
    }

    pub fn count_success(&self) {
        lock(&self.given_up).clear();
    }

    /// Notes a request that was given up, and tells whether the provider as a whole is down.
    pub fn is_outage_after(&self, model: &Model) -> bool {
        let mut given_up = lock(&self.given_up);
        given_up.push(model.id.clone());
        let models: BTreeSet<&String> = given_up.iter().collect();
        let teacher = self.setup.prices.model(&self.setup.teacher);
        given_up.len() >= OUTAGE_FAILURES
            && (models.len() > 1 || teacher.is_ok_and(|teacher| teacher.id == model.id))
    }
}
