//! Policies side by side, task by task.

use serde::Serialize;

use super::build::{find_policy, report};
use super::document::PolicyRow;
use super::facts::Facts;
use crate::experiment::id::{AttemptId, JobId, PolicyId, TaskId};
use crate::experiment::money::Usd;
use crate::experiment::problem::Problem;
use crate::search::compose::{Composer, Progress};

/// As many as fit beside the tasks in a terminal.
const SHOWN_BY_DEFAULT: usize = 4;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub job_id: JobId,
    pub synthetic: bool,
    pub policies: Vec<PolicyRow>,
    pub tasks: Vec<TaskResults>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TaskResults {
    pub id: TaskId,
    /// In the order of `policies`, and `None` where one has not met the task.
    pub results: Vec<Option<TaskResult>>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskResult {
    pub policy: PolicyId,
    pub success: bool,
    pub handed_over: bool,
    pub quality: Option<f64>,
    pub similarity: Option<f64>,
    pub cost_usd: Usd,
    pub attempts: Vec<AttemptId>,
}

/// With no names: the teacher, the selected and the best direct policy, and then the next best.
pub fn compare(facts: &Facts, names: &[String]) -> Result<Comparison, Problem> {
    let report = report(facts);
    let mut usual: Vec<&PolicyRow> = report.policies.iter().collect();
    usual.sort_by_key(|row| {
        (
            ![&report.teacher, &report.selected, &report.best_direct].contains(&&row.id),
            row.steps.len() > 1 && row.id != report.selected,
        )
    });
    let usual: Vec<String> =
        usual.iter().take(SHOWN_BY_DEFAULT).map(|row| row.id.to_string()).collect();
    let names = if names.is_empty() { &usual } else { names };
    let policies =
        names.iter().map(|name| find_policy(facts, name)).collect::<Result<Vec<_>, _>>()?;
    let columns: Vec<_> = policies
        .iter()
        .map(|policy| (facts.policy_id(policy), Composer::new(policy, &facts.evidence)))
        .collect();
    let result = |(policy, composer): &(PolicyId, Composer), task| {
        let Progress::Complete(pair) = composer.on(task) else { return None };
        let rows: Vec<_> =
            composer.cells(&pair).into_iter().filter_map(|cell| facts.row(cell)).collect();
        Some(TaskResult {
            policy: policy.clone(),
            success: pair.last().success,
            handed_over: pair.second.is_some(),
            quality: pair.last().quality,
            similarity: rows.last().and_then(|row| row.similarity),
            cost_usd: pair.cost,
            attempts: rows.iter().map(|row| row.id.clone()).collect(),
        })
    };
    let tasks = facts.basis.tasks.iter().enumerate().map(|(number, task)| TaskResults {
        id: task.id.clone(),
        results: columns.iter().map(|column| result(column, number)).collect(),
    });
    let mut tasks: Vec<_> = tasks.filter(|task| task.results.iter().any(Option::is_some)).collect();
    tasks.sort_by(|a, b| a.id.cmp(&b.id));
    let policies = columns.iter().filter_map(|(id, _)| report.policy(id).cloned()).collect();
    Ok(Comparison { job_id: report.job_id, synthetic: report.synthetic, policies, tasks })
}
