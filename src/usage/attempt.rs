//! The ledger and the trace that are kept with each attempt. Both can be made again.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ledger::build::LedgerBuilder;
use super::ledger::document::{Ledger, LedgerSums, Turn};
use super::ledger::literate::{Literate, SessionPaths};
use super::ledger::reconcile;
use super::tariffs::Tariffs;
use super::trace::events::trace;
use super::trace::file::{self, CiRun};
use crate::experiment::bill::Bill;
use crate::experiment::money::Usd;
use crate::project::files::replace;
use crate::project::state::StateFolder;
use crate::provider::catalog::Catalog;
use crate::transcript::neutral::{Call, ThreadEvent, Transcript};
use crate::transcript::user_text::tagged;
use crate::trial::order::Outcome;

const LEDGER_FILE: &str = "token_ledger.jsonl";

/// What an attempt's ledger is a function of.
pub struct LedgerInputs<'a> {
    pub transcript: &'a Transcript,
    pub bills: &'a [Bill],
    pub reported_cost: Option<Usd>,
}

/// The ledger's first line, so that a report reads no more than that.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunLine {
    pub version: u32,
    /// The time spent waiting for models.
    pub model_ms: u64,
    #[serde(flatten)]
    pub ledger: Ledger,
}

#[derive(Serialize)]
#[serde(tag = "scope", rename_all = "kebab-case")]
enum Line {
    Run(RunLine),
    Turn(Turn),
}

pub fn record(state: &StateFolder, outcome: &Outcome, literate: &[String]) -> Result<()> {
    let Outcome { attempt, transcript, bills, .. } = outcome;
    let evidence = LedgerInputs { transcript, bills, reported_cost: attempt.reported_cost };
    evidence.write(&state.attempt(&attempt.id), &Literate::new(literate)?)
}

/// `None` if it is missing or broken. `ledger --rebuild` mends that.
pub fn stored_ledger(folder: &Path) -> Option<RunLine> {
    let first = BufReader::new(File::open(folder.join(LEDGER_FILE)).ok()?).lines().next()?;
    serde_json::from_str(&first.ok()?).ok()
}

impl LedgerInputs<'_> {
    pub fn tally(&self, literate: &Literate, keeps_turns: bool) -> LedgerSums {
        // The bills give each call's cost. These rates only weigh its parts.
        static TARIFFS: LazyLock<Tariffs> =
            LazyLock::new(|| Tariffs::new(Catalog::built_in().models));
        let spend: HashMap<_, _> = self.bills.iter().map(|bill| (&bill.id, bill.spend())).collect();
        let paid = |call: &Call| spend.get(call.bill.as_ref()?).copied();
        let builder = LedgerBuilder { literate, tariffs: &TARIFFS, paid: &paid, keeps_turns };
        let mut tally = builder.tally(self.transcript, &sandbox(self.transcript));
        reconcile::with_meter(&mut tally, self.bills, self.reported_cost);
        tally
    }

    pub fn write(&self, folder: &Path, literate: &Literate) -> Result<()> {
        let mut tally = self.tally(literate, true);
        let turns = std::mem::take(&mut tally.turns).into_iter().map(Line::Turn);
        let model_ms =
            self.transcript.paid_calls().filter_map(|(_, call, _)| call.duration_ms).sum();
        let run = Line::Run(RunLine { version: 1, model_ms, ledger: tally.into_ledger() });
        let lines =
            [run].into_iter().chain(turns).map(|line| Ok(serde_json::to_string(&line)? + "\n"));
        replace(&folder.join(LEDGER_FILE), lines.collect::<Result<String>>()?)?;
        let session = folder.file_name().map(|id| id.to_string_lossy().into_owned());
        let mut events = trace(self.transcript);
        events.iter_mut().for_each(|event| event.session.clone_from(&session));
        replace(&folder.join("trace.jsonl"), file::render(&CiRun::default(), &events)?)
    }
}

/// The meter doesn't know where an agent runs, but the agent tells its model.
pub fn sandbox(transcript: &Transcript) -> SessionPaths {
    let mut entries = transcript.threads.iter().flat_map(|thread| &thread.entries);
    let told = entries.find_map(|entry| {
        let ThreadEvent::Context { text, .. } = &entry.event else { return None };
        let stated = || text.split_once("orking directory: ")?.1.lines().next();
        tagged(text, "cwd").or_else(stated).filter(|folder| folder.starts_with('/'))
    });
    let folder = PathBuf::from(transcript.folder.as_deref().or(told).unwrap_or_default().trim());
    SessionPaths { top: folder.clone(), folder }
}
