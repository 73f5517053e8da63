//! A job's first, free step: its tasks are checked.

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::dispatch::TICK;
use super::plan::proposal::{set_tasks, unchecked_tasks};
use crate::experiment::event::Event;
use crate::experiment::id::JobId;
use crate::experiment::problem::Problem;
use crate::experiment::task::Task;
use crate::experiment::text::counted;
use crate::project::plan::Plan;
use crate::project::store::connection::Store;
use crate::project::store::jobs::JobStatus;
use crate::runtime::environment::Environment;
use crate::tasks::check::{baseline, check_tasks};
use crate::trial::runner::TrialRunner;

/// Leaves out the tasks that don't hold, and stores the plan. Returns how the job ended, if it
/// was stopped first. `stop` is the runner's.
pub async fn check_plan(
    job: &JobId,
    plan: &mut Plan,
    store: &Store,
    runner: &TrialRunner,
    workers: usize,
    environment: &Environment,
    stop: &CancellationToken,
) -> Result<Option<JobStatus>> {
    if !plan.awaits_check {
        return Ok(None);
    }
    let checking = check_tasks(store, runner, plan.tasks.clone(), workers, &environment.listener);
    let mut checking = std::pin::pin!(checking);
    let checked = loop {
        match tokio::time::timeout(TICK, &mut checking).await {
            Ok(checked) => break checked,
            Err(_) if store.cancel_requested(job)? => stop.cancel(),
            Err(_) => {}
        }
    };
    if environment.interrupt.is_cancelled() {
        return Ok(Some(JobStatus::Interrupted));
    } else if store.cancel_requested(job)? {
        return Ok(Some(JobStatus::Cancelled));
    }
    let (sound, left_out) = checked?;
    if let Some(first) = left_out.first().filter(|_| sound.is_empty()) {
        let message =
            format!("no task can tell a solution from none; `{}`: {}", first.task, first.reason);
        return Err(Problem::input(message)
            .help("`loopgauge tasks check` shows each task's fault")
            .into());
    }
    for task in &left_out {
        environment.emit(Event::Warning {
            message: format!("task `{}` is left out: {}", task.task, task.reason),
        });
    }
    if let Some(message) = broken_builds(store, runner, &sound).await? {
        plan.warnings.push(message.clone());
        environment.emit(Event::Warning { message });
    }
    set_tasks(plan, sound);
    (plan.left_out, plan.awaits_check) = (left_out, false);
    plan.warnings.extend(unchecked_tasks(plan));
    store.set_plan(job, plan)?;
    Ok(None)
}

/// Only a warning, since mending the build may be the task. A reference shows that it can be done.
async fn broken_builds(
    store: &Store,
    runner: &TrialRunner,
    tasks: &[Task],
) -> Result<Option<String>> {
    let mut broken = 0;
    for task in tasks.iter().filter(|task| task.reference.is_none()) {
        broken += usize::from(baseline(store, runner, task).await?.visible.build == Some(false));
    }
    Ok((broken > 0).then(|| {
        format!(
            "the build fails on the base of {}, so only an attempt that mends it can succeed; \
             see `loopgauge doctor`",
            counted(broken, "task")
        )
    }))
}
