//! Stores what an attempt left, whether a job, `run` or a Ray worker made it.

use anyhow::Result;

use crate::experiment::grade::Grade;
use crate::project::attempt_files::AttemptFiles;
use crate::project::store::connection::Store;
use crate::trial::order::Outcome;
use crate::usage;
use crate::weave::attempt::Graded;
use crate::weave::card::Card;
use crate::weave::records::recording::Recorder;

/// The files come first, since other jobs reuse an attempt as soon as it has ended. A ledger can be
/// made again, so one that can't be written only adds a warning to `outcome`.
pub fn store_outcome(store: &Store, outcome: &mut Outcome, literate: &[String]) -> Result<()> {
    AttemptFiles::of(&store.state, &outcome.attempt.id).write_outcome(outcome)?;
    store.end_attempt(&outcome.attempt, &outcome.bills)?;
    if let Err(error) = usage::attempt::record(&store.state, outcome, literate) {
        outcome.attempt.warnings.push(format!("it has no ledger: {error:#}"));
        store.end_attempt(&outcome.attempt, &outcome.bills)?;
    }
    Ok(())
}

/// Returns the grade that stands, which is another job's if that was first.
pub fn store_grading(
    store: &Store,
    recorder: &Recorder,
    graded: &Graded,
    checks_key: &str,
) -> Result<(Grade, Option<Card>)> {
    let id = &graded.attempt.id;
    AttemptFiles::of(&store.state, id).write_grading(checks_key, graded.grading)?;
    let card = recorder.attempt(graded, checks_key);
    tracing::info!(changed = graded.grading.grade.changed, "attempt graded");
    Ok((store.add_grade(id, checks_key, &graded.grading.grade)?, card))
}
