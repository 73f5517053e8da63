//! Events on stderr: a bar with the live spend in a terminal, and plain lines elsewhere.

use std::collections::HashSet;
use std::io::{IsTerminal, Write, stderr};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::text::{one_line, wrapped};
use crate::experiment::event::Event;
use crate::experiment::money::Usd;
use crate::experiment::text::counted;
use crate::wording::figures::duration;

/// Outside a terminal, mining writes a line for each task that it finds, and one this often.
const BETWEEN_LINES: Duration = Duration::from_secs(5);

pub struct ProgressDisplay {
    animated: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    bar: Option<ProgressBar>,
    budget: Usd,
    spend: Usd,
    synthetic: bool,
    running: usize,
    ended: usize,
    warned: HashSet<String>,
    mining: Option<Mining>,
}

struct Mining {
    began: Instant,
    /// When the last line was written, and the tasks that it told of.
    told: (Instant, usize),
}

impl ProgressDisplay {
    pub fn new() -> Self {
        let plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || console::is_dumb();
        Self { animated: stderr().is_terminal() && !plain, state: Mutex::default() }
    }

    pub fn show(&self, event: &Event) {
        let mut state = self.state();
        match event {
            Event::Progress { doing, done: 0, .. } if !self.animated => {
                state.write(&format!("{doing}...\n"))
            }
            Event::Progress { doing, done, total } => {
                self.draw(
                    &mut state,
                    *done as u64,
                    *total as u64,
                    format!("{doing}: {done} of {total}"),
                );
                return;
            }
            Event::Mining { done, total, tasks } => {
                return self.show_mining(&mut state, *done, *total, *tasks);
            }
            Event::JobStarted { job, budget_usd, spend_usd, synthetic, resumed } => {
                (state.budget, state.spend, state.synthetic) =
                    (*budget_usd, *spend_usd, *synthetic);
                let kind = if *synthetic { "synthetic job" } else { "job" };
                state.write(&format!(
                    "{} {kind} {job}\n",
                    if *resumed { "Resuming" } else { "Starting" }
                ));
            }
            Event::RunStarted { ceiling_usd } => state.budget = *ceiling_usd,
            Event::AttemptStarted { .. } => state.running += 1,
            Event::AttemptEnded { task, arm, ending, success, cost_usd, reused, .. } => {
                (state.running, state.ended) = (state.running.saturating_sub(1), state.ended + 1);
                let result = match (*ending, success) {
                    ("finished", Some(true)) => "pass",
                    ("finished", Some(false)) => "fail",
                    _ => ending,
                };
                let cost = if *reused { "reused".into() } else { cost_usd.to_string() };
                // The demo's hundred lines would push its report off the screen.
                if !self.animated && !state.synthetic {
                    state.write(
                        &(one_line(&format!(
                            "{result:<10} {cost:>8}  {arm} on {task} ({})",
                            state.spent()
                        )) + "\n"),
                    );
                }
            }
            Event::Spend { spend_usd, .. } => state.spend = *spend_usd,
            Event::Warning { message } => {
                if state.warned.insert(message.clone()) {
                    state.write(&wrapped("warning: ", message));
                }
                return;
            }
            Event::JobEnded { .. } => return,
        }
        let message = format!(
            "{}, {} done, {} running",
            state.spent(),
            counted(state.ended, "attempt"),
            state.running
        );
        let (spend, budget) = (state.spend.nanos() as u64, state.budget.nanos() as u64);
        self.draw(&mut state, spend, budget, message);
    }

    fn show_mining(&self, state: &mut State, done: usize, total: usize, tasks: usize) {
        let now = Instant::now();
        let mining = state.mining.get_or_insert(Mining { began: now, told: (now, 0) });
        let mut message = format!(
            "Mining: {done} of {}, {} found",
            counted(total, "commit"),
            counted(tasks, "task")
        );
        if (1..total).contains(&done) {
            let left = (now - mining.began).mul_f64((total - done) as f64 / done as f64);
            message += &format!(", about {} left", duration(left.as_millis().max(1_000) as u64));
        }
        let is_due = done == 0
            || done == total
            || tasks > mining.told.1
            || now - mining.told.0 >= BETWEEN_LINES;
        if is_due && !self.animated {
            mining.told = (now, tasks);
            state.write(&format!("{message}\n"));
        }
        self.draw(state, done as u64, total as u64, message);
    }

    pub fn say(&self, text: &str) {
        self.state().write(&wrapped("", text));
    }

    pub fn clear(&self) {
        if let Some(bar) = self.state().bar.take() {
            bar.finish_and_clear();
        }
    }

    fn draw(&self, state: &mut State, position: u64, length: u64, message: String) {
        if !self.animated {
            return;
        }
        let bar = state.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {bar:24} {wide_msg} {elapsed}")
                .expect("a valid template");
            let bar = ProgressBar::new(length).with_style(style);
            bar.enable_steady_tick(Duration::from_millis(120));
            bar
        });
        bar.set_length(length);
        bar.set_position(position);
        bar.set_message(message);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn spent(&self) -> String {
        format!(
            "{} of {}{} spent",
            self.spend,
            self.budget,
            if self.synthetic { " (synthetic)" } else { "" }
        )
    }

    fn write(&self, text: &str) {
        let write = || drop(stderr().write_all(text.as_bytes()));
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }
}
