//! `weave lessons`, with its review.

use std::io::{BufRead, Write, stderr, stdin};

use anyhow::Result;

use super::arguments::LessonAction;
use super::context::WeaveContext;
use crate::cli::show::weave::records;
use crate::cli::terminal::{ExitStatus, warning};
use crate::experiment::problem::Problem;
use crate::weave::lessons::Lesson;
use crate::weave::records::lessons::{self, Action};

impl WeaveContext<'_> {
    pub fn lessons(&self, action: Option<LessonAction>) -> Result<ExitStatus> {
        let state = &self.state;
        let Some(action) = action else {
            let all = lessons::lessons(state)?;
            // Unreadable records would take lessons away.
            if all.warnings.is_empty() {
                lessons::publish(state, &all)?;
            }
            return self.show(&all, records::lessons);
        };
        self.require_project()?;
        if !matches!(action, LessonAction::Propose { .. }) {
            self.require_no_agent("decide on a lesson")?;
        }
        let lesson = match action {
            LessonAction::Propose { text, check, episodes } => {
                lessons::propose(state, &text, check.as_deref(), &episodes)?
            }
            LessonAction::Edit { lesson, text, check } => {
                lessons::decide(state, &lesson, Action::Edit { text, check })?
            }
            LessonAction::Try { lesson } => lessons::decide(state, &lesson, Action::Try)?,
            LessonAction::Promote { lesson } => {
                self.require_person("promote a lesson")?;
                lessons::decide(state, &lesson, Action::Promote)?
            }
            LessonAction::Reject { lesson } => lessons::decide(state, &lesson, Action::Reject)?,
            LessonAction::Defer { lesson } => lessons::decide(state, &lesson, Action::Defer)?,
            LessonAction::Withdraw { episodes } => {
                lessons::withdraw(state, &episodes)?;
                return self.lessons(None);
            }
            LessonAction::Review { days } => return self.review(days),
        };
        self.terminal.show(&lesson, records::decided)
    }

    fn review(&self, days: u16) -> Result<ExitStatus> {
        self.require_person("review lessons")?;
        let since = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * i64::from(days));
        let all = lessons::lessons(&self.state)?.body.lessons;
        for lesson in all
            .into_iter()
            .filter(|it| it.is_open() && it.last_seen.is_none_or(|seen| seen >= since))
        {
            if !self.review_one(lesson)? {
                break;
            }
        }
        self.lessons(None)
    }

    /// False if the reviewer has had enough.
    fn review_one(&self, mut lesson: Lesson) -> Result<bool> {
        loop {
            write!(stderr(), "\n{}", records::lesson(&lesson))?;
            let answer = ask(
                "[a]pprove, [e]dit, [r]eject, [d]efer, [t]ry in the next job, [s]kip or [q]uit?",
            )?;
            let action = match answer.map(|answer| answer.to_lowercase()).as_deref() {
                None | Some("q" | "quit") => return Ok(false),
                Some("" | "s" | "skip") => return Ok(true),
                Some("a" | "approve") => Action::Promote,
                Some("r" | "reject") => Action::Reject,
                Some("d" | "defer") => Action::Defer,
                Some("t" | "try") => Action::Try,
                Some("e" | "edit") => Action::Edit {
                    text: ask("Its words (empty keeps them):")?,
                    check: ask("The check that would refute it (empty keeps it):")?,
                },
                Some(_) => continue,
            };
            match lessons::decide(&self.state, &lesson.id, action.clone()) {
                Ok(edited) if matches!(action, Action::Edit { .. }) => lesson = edited,
                Ok(_) => return Ok(true),
                Err(error) if error.is::<Problem>() => warning(&error.to_string()),
                Err(error) => return Err(error),
            }
        }
    }
}

/// `None` at the end of the input.
fn ask(question: &str) -> Result<Option<String>> {
    write!(stderr(), "{question} ")?;
    Ok(stdin().lock().lines().next().transpose()?.map(|line| line.trim().to_owned()))
}
