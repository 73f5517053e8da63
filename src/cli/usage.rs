//! The commands that read transcripts, with their flags.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::show;
use super::terminal::{Exit, Terminal, note, warning};
use crate::usage::command as usage;
use crate::usage::ledger::command as ledger;
use crate::usage::sources::{Choice, Surroundings};
use crate::usage::spending::{By, Period};
use crate::usage::trace::command as trace;
use crate::usage::trace::file::CiRun;
pub use crate::wording::figures::typed_day as day;

#[derive(Args)]
pub struct Sources {
    /// Transcripts, or folders of them [default: each agent's usual folder]
    #[arg(value_name = "PATH", conflicts_with_all = ["job", "attempt"])]
    paths: Vec<PathBuf>,
    /// A job's attempts [default: the latest job's]
    #[arg(long, value_name = "JOB", conflicts_with = "attempt")]
    job: Option<Option<String>>,
    /// One attempt, by its id or the start of it
    #[arg(long, value_name = "ATTEMPT")]
    attempt: Option<String>,
}

#[derive(Args)]
pub struct Ledger {
    #[command(flatten)]
    sources: Sources,
    /// Make the stored ledgers and traces again [default: of every attempt]
    #[arg(long, conflicts_with = "paths")]
    rebuild: bool,
    /// Count these files as literate artifacts, instead of the usual ones; may be repeated
    #[arg(long, value_name = "GLOB")]
    literate: Vec<String>,
}

#[derive(Args)]
pub struct Trace {
    #[command(flatten)]
    sources: Sources,
    /// Write it here as NDJSON. In CI, this never fails
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Usage {
    /// Transcripts, trace files, or folders of them [default: each agent's usual folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// day, week, month, model, project or session [default: day]
    #[arg(long, value_name = "KEY", value_parser = grouping)]
    by: Option<By>,
    /// The first day, such as 2026-01-31
    #[arg(long, value_name = "DATE", value_parser = day)]
    since: Option<Date>,
    /// The last day
    #[arg(long, value_name = "DATE", value_parser = day)]
    until: Option<Date>,
    /// Add this week's record to .loopgauge/records/usage.jsonl
    #[arg(long)]
    append: bool,
    /// Whose use the record covers [default: ci or local]
    #[arg(long, value_name = "NAME", requires = "append")]
    scope: Option<String>,
}

fn grouping(typed: &str) -> Result<By, Error> {
    By::deserialize(StrDeserializer::new(&typed.to_lowercase()))
}

impl From<Sources> for Choice {
    fn from(Sources { paths, job, attempt }: Sources) -> Self {
        Self { paths, job, attempt }
    }
}

fn ci_run() -> Option<CiRun> {
    CiRun::detect(|name| std::env::var(name).ok())
}

pub fn ledger(Ledger { sources, rebuild, literate }: Ledger, terminal: &Terminal) -> Result<Exit> {
    let around = Surroundings::find(terminal.config.as_deref())?;
    let request = ledger::Request { choice: sources.into(), rebuild, literate };
    terminal.show(&ledger::ledger(&request, &around, &terminal.environment)?, show::ledger::render)
}

pub fn trace(Trace { sources, out }: Trace, terminal: &Terminal) -> Result<Exit> {
    let traced = trace::trace(&sources.into(), terminal.config.as_deref(), &terminal.environment);
    let Some(out) = out else { return terminal.show(&traced?, show::trace::render) };
    let trace = trace::collect(traced, &out, ci_run())?;
    trace.warnings.iter().for_each(|message| warning(message));
    if out.exists() {
        note(&format!("Wrote {} events to {}.", trace.events.len(), out.display()));
    }
    terminal.show(&trace, |_| String::new())
}

pub fn usage(arguments: Usage, terminal: &Terminal) -> Result<Exit> {
    let Usage { paths, by, since, until, append, scope } = arguments;
    let (by, period) = (by.unwrap_or_default(), Period { since, until, zone: TimeZone::system() });
    let request = usage::Request { paths, by, period, append, scope, in_ci: ci_run().is_some() };
    let around = Surroundings::find(terminal.config.as_deref())?;
    terminal.show(&usage::usage(&request, &around, &terminal.environment)?, show::usage::render)
}
