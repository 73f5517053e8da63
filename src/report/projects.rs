//! How a policy does in each of a job's projects.

use std::collections::BTreeSet;

use super::document::{Basis, ProjectRow};
use super::facts::Facts;
use super::policies::percent_down;
use crate::experiment::policy::Policy;
use crate::experiment::text::counted;
use crate::search::compose::Composer;
use crate::search::tally::Tally;
use crate::search::verdict::is_under_gate;

/// The job's own project, and then the others by name.
pub fn by_project(facts: &Facts, policy: &Policy<usize>) -> Vec<ProjectRow> {
    let Basis { project: own, tasks, .. } = &facts.basis;
    let names: BTreeSet<_> = tasks
        .iter()
        .filter_map(|task| Some((task.project != *own, task.project.as_ref()?)))
        .collect();
    let composer = Composer::new(policy, &facts.evidence);
    let row = |(_, name): (bool, &String)| {
        let pairs = composer.pairs(facts.space.tasks);
        let tally = Tally::of(pairs.filter(|pair| tasks[pair.task].project.as_ref() == Some(name)));
        ProjectRow {
            project: name.clone(),
            tasks: tally.tasks,
            ratio: tally.ratio(),
            saving: tally.saving(),
        }
    };
    names.into_iter().map(row).collect()
}

/// A sentence for the summary, if the policy does well in some projects and not in others.
pub fn disagreement(rows: &[ProjectRow], gate: f64) -> Option<String> {
    let shortfall = |row: &ProjectRow| {
        let how = match row.ratio? {
            ratio if is_under_gate(ratio, gate) => {
                format!("keeps {} of the success rate", percent_down(ratio))
            }
            _ if row.saving? <= 0.0 => "is no cheaper".into(),
            _ => return None,
        };
        Some(format!("in {} it {how}, on {}", row.project, counted(row.tasks, "task")))
    };
    let shortfalls: Vec<String> = rows.iter().filter_map(shortfall).collect();
    let compared = rows.iter().filter(|row| row.ratio.is_some()).count();
    (1..compared)
        .contains(&shortfalls.len())
        .then(|| format!(" The projects disagree: {}.", shortfalls.join("; ")))
}
