//! What a job can be expected to show, before it starts.

use anyhow::Result;
use serde::Serialize;

use crate::experiment::bill::{Tokens, Usage};
use crate::experiment::money::Usd;
use crate::experiment::text::counted;
use crate::project::plan::Plan;
use crate::project::store::connection::Store;
use crate::report::grounds::CAP_KEY;
use crate::report::policies::percent;
use crate::search::efforts::Effort;
use crate::search::forecast::{self as search, Simulation};
use crate::search::space::TEACHER;
use crate::search::verdict::Verdict;

/// Until the project has attempts of its own, one at high effort is taken to be this many requests
/// like this.
const USUAL_REQUESTS: f64 = 90.0;
const USUAL_REQUEST: Tokens =
    Tokens { input: 50, output: 800, cache_read: 60_000, cache_write: 2_500 };
/// A token's price says little of a task's, so that cost is drawn halfway to this many dollars.
const USUAL_DOLLARS: f64 = 6.0;
const USUAL_DURATION_MS: u64 = 600_000;
/// Under this chance of a switch, a job comes with a warning.
const SLIM: f64 = 0.2;
/// A verdict is in reach from this chance on.
const IN_REACH: f64 = 0.05;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    pub budget_usd: Usd,
    pub teacher_attempt_usd: Usd,
    /// The stored attempts behind that figure. With none, it is assumed.
    pub measured_attempts: usize,
    /// As many as the whole budget would buy.
    pub teacher_attempts: u64,
    pub tasks: usize,
    /// Those that the budget is expected to reach.
    pub tasks_reached: usize,
    pub attempts: usize,
    pub spend_usd: Usd,
    pub switch_probability: f64,
    pub proof_probability: f64,
    /// The strongest that is in reach.
    pub best_verdict: Verdict,
    /// `None` if no budget would give these tasks and arms a fair chance of a switch.
    pub sufficient_budget: Option<SufficientBudget>,
    pub workers: usize,
    pub duration_ms: u64,
}

/// One that has most of the chance of a switch that money can buy.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SufficientBudget {
    pub budget_usd: Usd,
    pub teacher_attempts: u64,
    pub switch_probability: f64,
}

/// A plan's simulated jobs, and the price that turns their attempts into dollars.
pub struct Forecaster<'a> {
    plan: &'a Plan,
    budget: Usd,
    measured_attempts: usize,
    attempt_cost: Usd,
    attempt_ms: u64,
    simulation: Simulation,
    expected: search::Forecast,
}

impl<'a> Forecaster<'a> {
    pub fn new(plan: &'a Plan, budget: Usd, store: Option<&Store>) -> Result<Self> {
        let measured = store.map(|store| store.typical_attempt(&plan.arms[TEACHER])).transpose()?;
        let (measured_attempts, attempt_cost, attempt_ms) =
            measured.flatten().unwrap_or_else(|| (0, assumed_cost(plan), USUAL_DURATION_MS));
        let simulation = Simulation::new(&plan.space);
        let expected = simulation.forecast(in_attempts(budget, attempt_cost));
        Ok(Self { plan, budget, measured_attempts, attempt_cost, attempt_ms, simulation, expected })
    }

    pub fn forecast(&self, workers: usize) -> Forecast {
        let expected = self.expected;
        let verdicts = [(expected.proof, Verdict::Proven), (expected.switch, Verdict::Provisional)];
        let in_reach = verdicts.into_iter().find(|(chance, _)| *chance >= IN_REACH);
        Forecast {
            budget_usd: self.budget,
            teacher_attempt_usd: self.attempt_cost,
            measured_attempts: self.measured_attempts,
            teacher_attempts: in_attempts(self.budget, self.attempt_cost) as u64,
            tasks: self.plan.tasks.len(),
            tasks_reached: expected.tasks.round() as usize,
            attempts: expected.attempts.round() as usize,
            spend_usd: Usd::nearest(expected.spend * self.attempt_cost.dollars()),
            switch_probability: expected.switch,
            proof_probability: expected.proof,
            best_verdict: in_reach.map_or(Verdict::KeepTeacher, |(_, verdict)| verdict),
            sufficient_budget: self.sufficient_budget(),
            workers,
            duration_ms: (expected.attempts / workers as f64).ceil() as u64 * self.attempt_ms,
        }
    }

    fn sufficient_budget(&self) -> Option<SufficientBudget> {
        let own = (in_attempts(self.budget, self.attempt_cost), self.expected);
        let (attempts, expected) = match self.simulation.sufficient_budget() {
            (more, needed) if more > own.0 && needed.switch <= own.1.switch => own,
            least => least,
        };
        let dollars = attempts * self.attempt_cost.dollars();
        (expected.switch >= SLIM).then(|| SufficientBudget {
            budget_usd: if attempts == own.0 { self.budget } else { Usd::nearest(dollars.ceil()) },
            teacher_attempts: attempts as u64,
            switch_probability: expected.switch,
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        self.cap_warning().into_iter().chain(self.slim_chance_warning()).collect()
    }

    fn cap_warning(&self) -> Option<String> {
        let cap = Some(self.plan.stated_cap).filter(|cap| {
            !self.plan.derives_cap && cap.dollars() <= 2.0 * self.attempt_cost.dollars()
        })?;
        Some(format!(
            "{CAP_KEY} is {cap}, and an attempt of the teacher may cost {} on average. A teacher that the cap \
             stops can't be compared with: raise it, or leave it out",
            self.attempt_cost
        ))
    }

    fn slim_chance_warning(&self) -> Option<String> {
        (self.expected.switch < SLIM).then(|| {
            let mend = match self.sufficient_budget().filter(|it| it.budget_usd > self.budget) {
                Some(sufficient) => format!("raise the budget to {}", sufficient.budget_usd),
                None => "add tasks with `loopgauge tasks mine`, or results from elsewhere as a prior".into(),
            };
            format!(
                "this job can hardly end in a switch: with {} and {}, the chance is about {}; {mend}",
                counted(self.plan.tasks.len(), "task"),
                self.budget,
                percent(self.expected.switch)
            )
        })
    }
}

fn in_attempts(budget: Usd, attempt_cost: Usd) -> f64 {
    budget.dollars() / attempt_cost.dollars().max(1e-9)
}

fn assumed_cost(plan: &Plan) -> Usd {
    let usage = Usage { tokens: USUAL_REQUEST, ..Usage::default() };
    let request = plan.prices.cost(&plan.arms[TEACHER].model, &usage).unwrap_or_default();
    let effort = plan.space.arms[TEACHER].effort.as_deref().and_then(Effort::named);
    let at_high = (request.dollars() * USUAL_REQUESTS * USUAL_DOLLARS).sqrt();
    Usd::nearest(at_high * effort.map_or(1.0, Effort::cost_over_high))
}
