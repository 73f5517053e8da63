//! What a job or a run leaves in `records/`. A failure here is a warning: the work is paid for.

use std::cell::LazyCell;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use super::shelf::root;
use super::{board, cards, findings, lessons, logs};
use crate::experiment::arm::ContextVariant;
use crate::experiment::event::Event;
use crate::experiment::id::AccountId;
use crate::experiment::secrets::masked;
use crate::experiment::task::Task;
use crate::job::environment::Environment;
use crate::project::attempt_files::AttemptFiles;
use crate::project::guidance::Terms;
use crate::project::open::Project;
use crate::project::plan::Plan;
use crate::project::records::Records;
use crate::project::state::StateFolder;
use crate::report::document::{AttemptRow, Report};
use crate::system::git::Checkout;
use crate::weave::attempt::{Graded, Seen, about};
use crate::weave::card::{Card, score};
use crate::weave::conduct::Conduct;
use crate::weave::episode::{About, CARDS, Episode, Source};
use crate::weave::findings::Work;
use crate::weave::logs::{Activity, Audit};
use crate::weave::words::gist;

/// A project's terms for a run.
pub fn terms(project: &Project) -> Terms {
    let (expected, operator) = (project.config.weave.clone(), cards::operator(&project.state));
    Terms { expected, operator, ..Terms::default() }
}

/// Its terms for a job on these tasks. The lessons to try join `contexts`.
pub fn terms_with_lessons(
    project: &Project,
    tasks: &[Task],
    contexts: &mut Vec<ContextVariant>,
    warnings: &mut Vec<String>,
) -> Result<Terms> {
    let mut terms = terms(project);
    for (variant, sources) in lessons::variants(&project.state, terms.expected.try_lessons)? {
        if tasks.iter().all(|task| sources.contains(&task.id)) {
            warnings.push(format!(
                "{} came from every task, so none is left to try it on",
                variant.name
            ));
        } else {
            terms.held_out.insert(variant.name.clone(), sources);
            contexts.push(variant);
        }
    }
    Ok(terms)
}

pub struct Recorder<'a> {
    pub state: &'a StateFolder,
    pub terms: &'a Terms,
    pub source: Source,
    pub synthetic: bool,
    pub environment: &'a Environment,
}

impl<'a> Recorder<'a> {
    pub fn of_job(state: &'a StateFolder, plan: &'a Plan, environment: &'a Environment) -> Self {
        let (terms, synthetic) = (&plan.weave, plan.synthetic);
        Self { state, terms, source: Source::Attempt, synthetic, environment }
    }

    /// Keeps a graded attempt's episode and its posts, and returns its card.
    pub fn attempt(&self, graded: &Graded, checks_key: &str) -> Option<Card> {
        self.or_warn("card", self.keep_attempt(graded, checks_key))
    }

    fn keep_attempt(&self, graded: &Graded, checks_key: &str) -> Result<Card> {
        let (id, expected) = (&graded.attempt.id, &self.terms.expected);
        let files = AttemptFiles::of(self.state, id);
        let transcript = files.transcript().unwrap_or_default();
        let conduct = Conduct::of(&transcript, graded.commands.test.as_deref());
        let checkout = LazyCell::new(|| Checkout::discover(root(self.state)).ok());
        let reference = |path: &str| {
            let commit = graded.task.reference.as_ref()?;
            checkout.as_ref()?.text_at(commit, Path::new(path)).ok().filter(|text| !text.is_empty())
        };
        let placed = if expected.guidance.is_empty() { None } else { checkout.as_ref() };
        let seen = Seen {
            expected,
            conduct: &conduct,
            posted: board::take_attempts_posts(self.state, id, &files.coordination_log())?,
            reference: &reference,
            prefix: placed.map_or(Path::new(""), |checkout| &checkout.prefix),
        };
        let about = About {
            synthetic: self.synthetic,
            ..about(graded.attempt, self.source, &graded.task.class)
        };
        let episode = Episode {
            checks: Some(format!("{checks_key:.16}")),
            observations: graded.observations(&conduct),
            ..Episode::new(about, &self.terms.operator, graded.evidence(&seen))
        };
        Records::of(self.state, CARDS).append(&episode.key(), &episode)?;
        Ok(score(&episode.evidence))
    }

    pub fn run(&self, id: &AccountId, prompt: &str, attempts: &[AttemptRow], started: Instant) {
        let duration_ms = Some(started.elapsed().as_millis() as u64);
        let passed = attempts.last().is_some_and(|last| last.visible_passed == Some(true));
        let audit = Audit {
            kind: Activity::Run,
            subject: Some(id.to_string()),
            goal: gist(prompt),
            done_when: Some("The visible checks pass".into()),
            duration_ms,
            outcome: Some(if passed { "passed" } else { "failed" }.into()),
            prompt: Some(masked(prompt)),
        };
        self.or_warn("audit entry", logs::audit(self.state, &audit));
        let work = Work {
            reference: id.to_string(),
            flow: Some("run".into()),
            model: attempts.last().map(|last| last.model.clone()),
            cost_usd: Some(attempts.iter().map(|attempt| attempt.cost_usd).sum()),
            turns: attempts.iter().map(|attempt| attempt.requests.map(|count| count as u64)).sum(),
            duration_ms,
            ..Work::default()
        };
        self.or_warn("outcome", findings::add_outcome(self.state, work));
    }

    fn or_warn<T>(&self, what: &str, kept: Result<T>) -> Option<T> {
        kept.inspect_err(|error| warn(self.environment, what, error)).ok()
    }
}

/// Each start of a job is an entry of its own.
pub fn job(state: &StateFolder, report: &Report, started: Instant, environment: &Environment) {
    let audit = Audit {
        kind: Activity::Job,
        subject: Some(report.job_id.to_string()),
        goal: format!("Find a cheaper policy than {}", report.teacher),
        done_when: Some(format!("A verdict, within {}", report.budget_usd)),
        duration_ms: Some(started.elapsed().as_millis() as u64),
        outcome: Some(report.status.name().into()),
        prompt: None,
    };
    logs::audit(state, &audit).err().inspect(|error| warn(environment, "audit entry", error));
}

fn warn(environment: &Environment, what: &str, error: &anyhow::Error) {
    environment.emit(Event::Warning { message: format!("the {what} was not kept: {error:#}") });
}
