//! The `weave` commands that add to the logs, the outcomes and the findings.

use anyhow::Result;
use serde_json::json;

use super::arguments::{AddFinding, FindingAction, LogAction};
use super::context::WeaveContext;
use crate::cli::arguments::{JobChoice, RunArgs};
use crate::cli::show::weave::findings as show;
use crate::cli::spending;
use crate::cli::terminal::ExitStatus;
use crate::experiment::problem::Problem;
use crate::weave::findings::{Finding, FindingStatus, WorkOutcome};
use crate::weave::logs::{Audit, LoggedActivity};
use crate::weave::records::{findings, logs};
use crate::weave::words::{accepted, accepted_if_given, gist};
use crate::wording::figures::word;

impl WeaveContext<'_> {
    pub async fn log(&self, action: LogAction) -> Result<ExitStatus> {
        self.require_project()?;
        let state = &self.state;
        let id = match action {
            LogAction::Prompt { prompt, goal, done_when, skill, duration_ms } => {
                let prompt = accepted("prompt", &prompt)?;
                let audit = Audit {
                    kind: if skill.is_some() {
                        LoggedActivity::Skill
                    } else {
                        LoggedActivity::Prompt
                    },
                    subject: accepted_if_given("skill", skill.as_deref())?,
                    goal: gist(goal.as_ref().unwrap_or(&prompt)),
                    done_when: accepted_if_given("done-condition", done_when.as_deref())?,
                    duration_ms,
                    outcome: None,
                    prompt: Some(prompt),
                };
                logs::audit(state, &audit)?
            }
            LogAction::Rerun { entry, out } => {
                let prompt = logs::past_prompt(state, &entry)?;
                let job = JobChoice { id: None };
                return spending::run(
                    RunArgs { job, prompt, policy: None, out, budget: None },
                    self.terminal,
                )
                .await;
            }
            LogAction::Change { decision, cause, before } => {
                let before = before.as_deref();
                logs::change(
                    state,
                    logs::Decided { decision: &decision, cause: &cause, before, adopted: None },
                )?
            }
            LogAction::Adopt { cause, before } => {
                logs::adopt(state, cause.as_deref(), before.as_deref())?
            }
            LogAction::Defect { name, description, control } => {
                logs::defect(state, &name, description.as_deref(), control.as_deref())?
            }
        };
        self.done(&json!({ "id": id }), &format!("Logged {id:.8}."))
    }

    pub fn findings(&self, action: FindingAction) -> Result<ExitStatus> {
        self.require_project()?;
        let state = &self.state;
        let added = match action {
            FindingAction::Add(arguments) => findings::add(state, typed_findings(arguments)?)?,
            FindingAction::Capture { file, reference, gate } => {
                findings::capture(state, &file, &reference, &gate)?
            }
            FindingAction::Confirm { finding } => {
                return self.rule(&finding, FindingStatus::Confirmed);
            }
            FindingAction::Reject { finding } => {
                return self.rule(&finding, FindingStatus::Rejected);
            }
            FindingAction::Outcome(typed) => {
                let measured = typed
                    .transcript
                    .as_deref()
                    .map(|it| findings::telemetry(it, &self.terminal.environment));
                let mut work = WorkOutcome {
                    reference: typed.reference.clone(),
                    ..measured.transpose()?.unwrap_or_default()
                };
                work.add(typed.into());
                let work = findings::add_outcome(state, work)?;
                return self.done(&work, &format!("Recorded the outcome of {}.", work.reference));
            }
        };
        self.done(&added, &show::added(&added))
    }

    fn rule(&self, finding: &str, status: FindingStatus) -> Result<ExitStatus> {
        self.require_no_agent("rule on a finding")?;
        let ruling = findings::rule(&self.state, finding, status)?;
        self.done(&ruling, &format!("Finding {} is {}.", ruling.finding, word(&status)))
    }
}

fn typed_findings(arguments: AddFinding) -> Result<Vec<Finding>, Problem> {
    let AddFinding {
        file,
        reference,
        gate,
        severity,
        class,
        summary,
        flow,
        escaped,
        missed_by,
        fix,
    } = arguments;
    match (file, reference, gate, severity, summary) {
        (Some(file), ..) => findings::read_file(&file),
        (None, Some(reference), Some(gate), Some(severity), Some(summary)) => {
            let class = class.unwrap_or_default();
            Ok(vec![Finding {
                reference,
                gate,
                severity,
                class,
                summary,
                flow,
                escaped,
                missed_by,
                fix,
            }])
        }
        _ => Err(Problem::input("give a file, or --reference, --gate, --severity and --summary")),
    }
}
