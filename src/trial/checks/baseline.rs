//! Finds out what a task's checks demand, by running them with no agent.

use std::sync::Arc;

use anyhow::Result;

use super::hidden::Hidden;
use super::round::{CheckRound, CommandRun, focused_line};
use crate::experiment::grade::{Baseline, Flaw, Visible};
use crate::experiment::pass_criteria::{Demand, PassCriteria};
use crate::experiment::problem::Problem;
use crate::experiment::task::Task;
use crate::experiment::test_results::{TestRun, TestStatus};
use crate::system::process::Exit;
use crate::trial::order::Commands;
use crate::trial::sandbox::env::Guest;
use crate::trial::sandbox::pool::{Pool, Reuse, Sandbox, Unready};

/// How much output a flaw quotes.
const QUOTED_BYTES: usize = 1_000;

pub async fn establish(pool: &Pool, task: &Task) -> Result<Baseline> {
    let flawed = |flaw| Ok(Baseline { flaw: Some(flaw), ..Baseline::default() });
    let error = match examine(pool, task).await.map_err(anyhow::Error::downcast::<Flaw>) {
        Ok(baseline) => return Ok(baseline),
        Err(Ok(flaw)) => return flawed(flaw),
        Err(Err(error)) => error,
    };
    let unready = error.downcast::<Unready>()?;
    if task.reference.is_some() {
        return flawed(Flaw::SetupFails(unready.to_string()));
    }
    let help = match unready.exit {
        Exit::TimedOut => "raise project.commandTimeoutMs, or start servers in the background",
        _ => "it has to work in a fresh clone; sandbox.read and sandbox.env let more in",
    };
    Err(Problem::input(format!("{} fails: {unready}", unready.key)).help(help).into())
}

async fn examine(pool: &Pool, task: &Task) -> Result<Baseline> {
    let reuse = if task.reference.is_some() { Reuse::Unlikely } else { Reuse::Likely };
    let sandbox = pool.lease(&task.base, reuse).await?;
    let hidden = Hidden::of(task, &sandbox).await?;
    let commands = &pool.env.config.commands;
    let focused =
        task.reference.as_ref().and_then(|_| focused_line(commands, &hidden.test_files()));
    let probe = Probe { sandbox: &sandbox, task, commands, hidden, focused };
    let baseline = match task.reference {
        Some(_) => probe.with_reference().await,
        None => probe.without_reference().await,
    };
    sandbox.give_back().await;
    baseline
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tree {
    Untouched,
    /// The base with the hidden tests.
    Unsolved,
    /// The reference, laid out as a patch would be for grading.
    Solved,
}

/// The runs on one tree, in the order of the lines asked for.
#[derive(Default)]
struct Runs {
    visible: Visible,
    runs: Vec<TestRun>,
    /// What the last failing command printed.
    complaint: String,
}

struct Probe<'a> {
    sandbox: &'a Sandbox<'a>,
    task: &'a Task,
    commands: &'a Commands,
    hidden: Arc<Hidden>,
    focused: Option<String>,
}

impl Probe<'_> {
    async fn without_reference(&self) -> Result<Baseline> {
        let (test, check) = (self.commands.test.as_deref(), self.task.check.as_deref());
        let untouched = self.run(Tree::Untouched, test.as_slice()).await?;
        let mut baseline = untouched.as_baseline();
        baseline.suite = untouched.runs.first().map(PassCriteria::keeping);
        if !self.task.has_hidden_checks() {
            return Ok(baseline);
        }
        let test = test.filter(|_| !self.task.hidden_files.is_empty());
        let lines: Vec<_> = test.into_iter().chain(check).collect();
        let laid = self.run(Tree::Unsolved, &lines).await?;
        let (Some(first), Some(last)) = (laid.runs.first(), laid.runs.last()) else {
            return Err(no_test_command());
        };
        if let Some(before) = untouched.runs.first().filter(|_| test.is_some()) {
            let criteria = PassCriteria::hidden(before, first, self.hidden.replaces_files);
            baseline.suite =
                Some(if check.is_some() { criteria.only_keeping(before) } else { criteria });
        }
        baseline.check = check.map(|_| check_criteria(last));
        let deciding = baseline.check.as_ref().or(baseline.suite.as_ref());
        if deciding.is_some_and(|criteria| criteria.mark(last).are_met()) || last.exit_zero {
            baseline.flaw = Some(Flaw::AlreadyPassing);
        }
        Ok(baseline)
    }

    /// Cheap runs come first, since a miner drops most commits after one or two.
    async fn with_reference(&self) -> Result<Baseline> {
        let own = self.focused.as_deref().or(self.commands.test.as_deref());
        let lines: Vec<_> = own.into_iter().chain(self.task.check.as_deref()).collect();
        if lines.is_empty() {
            return Err(no_test_command());
        }
        let before = self.run(Tree::Unsolved, &lines).await?;
        if before
            .runs
            .iter()
            .all(|run| run.exit_zero && run.tests.with(TestStatus::Failed).is_empty())
        {
            return Err(Flaw::AlreadyPassing.into());
        }
        let after = self.run(Tree::Solved, &lines).await?;
        let bars =
            before.runs.iter().zip(&after.runs).map(|(a, b)| PassCriteria::between(a, b, None));
        let check_fails =
            self.task.check.is_some() && after.runs.last().is_some_and(|it| !it.exit_zero);
        if check_fails || !bars.into_iter().any(|criteria| criteria.demands_change()) {
            return Err(Flaw::ReferenceFails(after.complaint).into());
        }
        alike(&before, &self.run(Tree::Unsolved, &lines).await?)?;
        let suite = self.focused.as_ref().and(self.commands.test.as_deref());
        let with_suite: Vec<_> = lines.iter().copied().chain(suite).collect();
        let again = self.run(Tree::Solved, &with_suite).await?;
        alike(&after, &again)?;

        // Only the base's own run can tell old tests from new where the new ones stop it loading.
        let (first, last) = (&before.runs[0], &after.runs[0]);
        let has_unseen = last.tests.iter().any(|(name, _)| first.tests.status(name).is_none());
        let old = self.commands.test.as_deref().filter(|_| has_unseen && self.focused.is_none());
        let untouched = self.run(Tree::Untouched, old.as_slice()).await?;
        let mut baseline = untouched.as_baseline();
        let own = own.map(|_| PassCriteria::between(first, last, untouched.runs.first()));
        if self.focused.is_some() {
            (baseline.focused, baseline.suite) =
                (own, suite.and(again.runs.last()).map(PassCriteria::keeping));
        } else {
            baseline.suite = own;
        }
        let suite_gives_results =
            baseline.suite.as_ref().is_some_and(|criteria| criteria.expects_results);
        baseline.test_gives_results |= suite_gives_results && first.tests.any_passed();
        let checked = self.task.check.as_ref().and(before.runs.last().zip(after.runs.last()));
        baseline.check = checked.map(|(before, after)| PassCriteria::between(before, after, None));
        Ok(baseline)
    }

    /// Makes the tree from a clean base, builds it and runs the lines.
    async fn run(&self, tree: Tree, lines: &[&str]) -> Result<Runs> {
        let Commands { build, lint, typecheck, .. } = self.commands;
        if lines.is_empty() && (tree != Tree::Untouched || [build, lint, typecheck] == [&None; 3]) {
            return Ok(Runs::default());
        }
        let hidden = self.hidden.clone();
        let make = self.sandbox.with(move |workspace| {
            workspace.reset()?;
            if tree == Tree::Solved {
                hidden.solve(workspace)?;
            }
            if tree != Tree::Untouched {
                hidden.lay(workspace)?;
            }
            workspace.unstash_build();
            Ok(())
        });
        make.await?;
        let runs = self.run_checks(tree, lines).await;
        self.sandbox.with(|workspace| workspace.stash_build()).await?;
        runs
    }

    async fn run_checks(&self, tree: Tree, lines: &[&str]) -> Result<Runs> {
        let has_network = self.sandbox.env().config.access.network;
        if tree == Tree::Solved && has_network && self.hidden.changes_dependencies() {
            self.sandbox.run_setup(Guest::Checks).await?;
        }
        let mut round = CheckRound::open(self.sandbox).await?.ready()?;
        let runs = self.fill(&mut round, tree, lines).await;
        round.close().await;
        runs
    }

    async fn fill(&self, round: &mut CheckRound<'_>, tree: Tree, lines: &[&str]) -> Result<Runs> {
        let mut found = Runs::default();
        found.visible.build = round.passes(self.commands.build.as_ref()).await?;
        round.last().map_or(Ok(()), CommandRun::ended_badly)?;
        round.last().map_or(Ok(()), |build| self.require_program(build))?;
        if let Some(build) = round.last().filter(|_| found.visible.build == Some(false)) {
            found.complaint = build.report(QUOTED_BYTES);
            if tree == Tree::Solved {
                return Err(Flaw::ReferenceFails(found.complaint).into());
            }
        }
        for line in lines {
            let ran = round.tests(line).await?;
            // A bug may well be a hang, but every failed attempt would then take as long.
            ran.ended_badly()?;
            self.require_program(&ran)?;
            if !ran.run.exit_zero {
                found.complaint = ran.report(QUOTED_BYTES);
            }
            found.runs.push(ran.run);
        }
        if tree == Tree::Untouched {
            found.visible.test = found.runs.first().map(|run| run.exit_zero);
            found.visible.lint = round.passes(self.commands.lint.as_ref()).await?;
            found.visible.typecheck = round.passes(self.commands.typecheck.as_ref()).await?;
        }
        Ok(found)
    }

    /// No patch can mend a missing program, so every attempt would be paid for and fail. With a
    /// reference, its own failure shows that.
    fn require_program(&self, ran: &CommandRun) -> Result<()> {
        let Some(name) = ran.missing_program().filter(|_| self.task.reference.is_none()) else {
            return Ok(());
        };
        let message = format!("`{}` can't run in a sandbox: {name} was not found", ran.line);
        if self.task.check.as_ref() == Some(&ran.line) {
            return Err(Flaw::NoTests(message).into());
        }
        let help = "correct project.commands in loop.yaml, or install the program on PATH";
        Err(Problem::input(message).help(help).into())
    }
}

impl Runs {
    fn as_baseline(&self) -> Baseline {
        let test_gives_results = self.runs.first().is_some_and(|run| !run.tests.is_empty());
        Baseline { visible: self.visible, test_gives_results, ..Baseline::default() }
    }
}

/// A `check` has to exit with 0, and may not get there by skipping or dropping its tests.
fn check_criteria(on_base: &TestRun) -> PassCriteria {
    PassCriteria {
        exit: Some(Demand::Gained),
        ..PassCriteria::hidden(&TestRun::default(), on_base, false)
    }
}

fn no_test_command() -> anyhow::Error {
    Flaw::NoTests("the task has hidden tests, but no `check` or test command runs them".into())
        .into()
}

fn alike(first: &Runs, second: &Runs) -> Result<(), Flaw> {
    let Some((a, b)) = first.runs.iter().zip(&second.runs).find(|(a, b)| a != b) else {
        return Ok(());
    };
    let mut names = a.tests.iter().chain(b.tests.iter()).map(|(name, _)| name);
    let differing = names.find(|name| a.tests.status(name) != b.tests.status(name));
    Err(Flaw::Flaky(differing.unwrap_or("their exit status").to_owned()))
}
