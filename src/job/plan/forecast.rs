//! What a job can be expected to show, before it starts.

use anyhow::Result;
use serde::Serialize;

use crate::experiment::bill::{Tokens, Usage};
use crate::experiment::money::Usd;
use crate::experiment::text::counted;
use crate::project::plan::Plan;
use crate::project::store::connection::Store;
use crate::report::policies::percent;
use crate::search::forecast as search;
use crate::search::space::TEACHER;

/// Until the project has attempts of its own, one is taken to be this many requests like this.
const USUAL_REQUESTS: i64 = 20;
const USUAL_REQUEST: Tokens =
    Tokens { input: 50, output: 400, cache_read: 30_000, cache_write: 2_000 };
const USUAL_DURATION_MS: u64 = 240_000;
/// Under this chance of a switch, a job comes with a warning.
const SLIM: f64 = 0.2;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    pub budget_usd: Usd,
    pub teacher_attempt_usd: Usd,
    /// The stored attempts behind that figure. With none, it is assumed.
    pub measured_attempts: usize,
    pub tasks: usize,
    /// Those that the budget is expected to reach.
    pub tasks_reached: usize,
    pub attempts: usize,
    pub spend_usd: Usd,
    pub switch_probability: f64,
    pub proof_probability: f64,
    pub workers: usize,
    pub duration_ms: u64,
}

pub fn forecast(
    plan: &Plan,
    budget: Usd,
    workers: usize,
    store: Option<&Store>,
) -> Result<Forecast> {
    let teacher = &plan.arms[TEACHER];
    let measured = store.map(|store| store.typical_attempt(&teacher.model)).transpose()?.flatten();
    let request =
        plan.prices.cost(&teacher.model, &Usage { tokens: USUAL_REQUEST, ..Usage::default() });
    let assumed = Usd::from_nanos(request.unwrap_or_default().nanos() * USUAL_REQUESTS)
        .min(plan.cap(&plan.blank_evidence(), budget).amount());
    let (measured_attempts, cost, duration_ms) =
        measured.unwrap_or((0, assumed, USUAL_DURATION_MS));
    let expected = search::forecast(&plan.space, budget.dollars() / cost.dollars().max(1e-9));
    Ok(Forecast {
        budget_usd: budget,
        teacher_attempt_usd: cost,
        measured_attempts,
        tasks: plan.tasks.len(),
        tasks_reached: expected.tasks.round() as usize,
        attempts: expected.attempts.round() as usize,
        spend_usd: Usd::nearest(expected.spend * cost.dollars()),
        switch_probability: expected.switch,
        proof_probability: expected.proof,
        workers,
        duration_ms: (expected.attempts / workers as f64).ceil() as u64 * duration_ms,
    })
}

impl Forecast {
    pub fn warning(&self) -> Option<String> {
        let mend = match self.tasks_reached < self.tasks * 3 / 4 {
            true => "raise the budget",
            false => "add tasks with `loopgauge tasks mine`",
        };
        (self.switch_probability < SLIM).then(|| {
            format!(
                "this job can hardly end in a switch: with {} and {}, the chance is about {}; {mend}",
                counted(self.tasks, "task"),
                self.budget_usd,
                percent(self.switch_probability)
            )
        })
    }
}
