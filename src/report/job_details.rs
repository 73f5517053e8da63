//! A report with all that stands behind it, read once for many pages.

use std::collections::HashMap;

use anyhow::Result;

use super::attempt_details::{AttemptDetails, SourceInputs, attempt_details};
use super::build::report;
use super::document::{AttemptRow, Report};
use super::facts::Facts;
use super::grid::{Grid, grid};
use crate::experiment::id::TaskId;
use crate::experiment::task::Task;
use crate::experiment::text::counted;
use crate::project::state::StateFolder;
use crate::project::store::connection::Store;
use crate::project::store::jobs::no_job;

const WITHHELD: &str = "left out with the source";

pub struct JobDetails {
    pub report: Report,
    pub grid: Grid,
    /// `None` without the source.
    tasks: Option<HashMap<TaskId, Task>>,
    /// By task, where the teacher's attempt is in the report.
    teachers: HashMap<TaskId, usize>,
    state: StateFolder,
}

impl JobDetails {
    pub fn open(state: &StateFolder, facts: &Facts) -> Result<Self> {
        let (tasks, grid) = (reader(state)?.plan(&facts.job_id)?.tasks, grid(facts));
        let teachers = grid.rows.iter().filter_map(|row| Some((row.task.clone(), row.teacher?)));
        Ok(Self {
            report: report(facts),
            tasks: Some(tasks.into_iter().map(|task| (task.id.clone(), task)).collect()),
            teachers: teachers.collect(),
            grid,
            state: state.clone(),
        })
    }

    /// For sharing. Errors and warnings go too, since they quote commands and their output.
    pub fn without_source(mut self) -> Self {
        let report = &mut self.report;
        report.error = report.error.take().map(|_| format!("an error that is {WITHHELD}"));
        if !report.warnings.is_empty() {
            let count = counted(report.warnings.len(), "warning");
            report.warnings = vec![format!("{count}, {WITHHELD}")];
        }
        for task in &mut report.basis.left_out {
            task.reason = format!("the reason is {WITHHELD}");
        }
        report.attempts.iter_mut().for_each(|row| row.fault = None);
        report.opportunities.retain(|opportunity| opportunity.kind != "artifact");
        Self { tasks: None, ..self }
    }

    pub fn has_source(&self) -> bool {
        self.tasks.is_some()
    }

    pub fn teacher_on(&self, task: &TaskId) -> Option<&AttemptRow> {
        self.teachers.get(task).map(|position| &self.report.attempts[*position])
    }

    /// Reads any number of dossiers through one connection.
    pub fn attempt_details(&self) -> Result<impl Fn(&AttemptRow) -> Result<AttemptDetails>> {
        let store = reader(&self.state)?;
        Ok(move |row: &AttemptRow| {
            let task = self.tasks.as_ref().and_then(|tasks| tasks.get(&row.task));
            let teacher = self.teacher_on(&row.task).map(|teacher| &teacher.id);
            let setting =
                task.map(|task| SourceInputs { task, teacher, fault: row.fault.as_ref() });
            attempt_details(&store, &self.report.job_id, &row.id, setting)
        })
    }
}

fn reader(state: &StateFolder) -> Result<Store> {
    Ok(Store::for_pages(state)?.ok_or_else(no_job)?)
}
