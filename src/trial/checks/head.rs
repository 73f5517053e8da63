//! Tries a project's commands on its latest commit, before minutes go into older ones.

use anyhow::Result;

use super::round::{CheckRound, CommandRun};
use crate::experiment::problem::Problem;
use crate::experiment::test_results::TestStatus;
use crate::experiment::text::counted;
use crate::system::process::Exit;
use crate::trial::sandbox::pool::{Pool, Reuse, Unready};

const QUOTED_BYTES: usize = 2_000;

/// Fails with the output, and the key to edit. Returns a warning if only some tests fail.
pub async fn try_commands(pool: &Pool, head: &str) -> Result<Option<String>> {
    run(pool, head).await.map_err(|error| match error.downcast::<Unready>() {
        Ok(unready) => broken(unready.key, &unready.to_string(), unready.exit).into(),
        Err(error) => error,
    })
}

async fn run(pool: &Pool, head: &str) -> Result<Option<String>> {
    let sandbox = pool.lease(head, Reuse::Likely).await?;
    let mut round = CheckRound::open(&sandbox).await?.ready()?;
    let found = check(&mut round).await;
    round.close().await;
    sandbox.with(|workspace| workspace.stash_build()).await?;
    sandbox.give_back().await;
    found
}

async fn check(round: &mut CheckRound<'_>) -> Result<Option<String>> {
    let failed = |key, ran: &CommandRun| broken(key, &ran.report(QUOTED_BYTES), ran.exit);
    let commands = round.commands;
    round.passes(commands.build.as_ref()).await?;
    if let Some(build) = round.last().filter(|build| !build.exit.is_success()) {
        return Err(failed("project.commands.build", build).into());
    }
    let Some(line) = &commands.test else { return Ok(None) };
    let ran = round.tests(line).await?;
    let failures = ran.run.tests.with(TestStatus::Failed);
    match failures.first() {
        _ if ran.run.exit_zero => Ok(None),
        Some(first) if ran.run.tests.any_passed() && ran.ended_badly().is_ok() => {
            Ok(Some(format!(
                "the tests of HEAD fail in a sandbox: {}, such as `{first}`. No patch is held to those",
                counted(failures.len(), "test")
            )))
        }
        _ => Err(failed("project.commands.test", &ran).into()),
    }
}

fn broken(key: &str, output: &str, exit: Exit) -> Problem {
    let help = match exit {
        Exit::TimedOut => "raise project.commandTimeoutMs in loop.yaml".into(),
        _ => format!(
            "edit {key} in loop.yaml. It has to work in a fresh clone, and only setup has the \
             network; sandbox.read, sandbox.env and optimization.networkAccess let more in"
        ),
    };
    Problem::input(format!("{key} fails on HEAD, in a sandbox:\n{}", output.trim_end())).help(help)
}
