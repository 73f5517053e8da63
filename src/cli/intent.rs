//! `intent`, with its subcommands and flags.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use jiff::civil::Date;

use super::observing::day;
use super::show;
use super::terminal::{Exit, Terminal};
use crate::job::intent::reading::{Selection, read};
use crate::job::intent::report;
use crate::job::observing::sources::Surroundings;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Intent {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    sources: Sources,
    /// List every request, and every row
    #[arg(long)]
    all: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List the user's inputs, each with its id and the work that it set off
    Steps(Sources),
}

#[derive(Args)]
struct Sources {
    /// Transcripts, or folders of them [default: each agent's usual folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only this repository's sessions
    #[arg(long, conflicts_with = "paths")]
    here: bool,
    /// The first day, such as 2026-01-31
    #[arg(long, value_name = "DATE", value_parser = day)]
    since: Option<Date>,
    /// The last day
    #[arg(long, value_name = "DATE", value_parser = day)]
    until: Option<Date>,
}

impl From<Sources> for Selection {
    fn from(Sources { paths, here, since, until }: Sources) -> Self {
        let mut selection = Self { paths, here, ..Self::default() };
        (selection.period.since, selection.period.until) = (since, until);
        selection
    }
}

pub async fn run(Intent { action, sources, all }: Intent, terminal: &Terminal) -> Result<Exit> {
    let (around, environment) =
        (Surroundings::find(terminal.config.as_deref())?, &terminal.environment);
    match action {
        None => terminal.show(&report::by_rules(&sources.into(), &around, environment)?, |it| {
            show::intent::render(it, all)
        }),
        Some(Action::Steps(sources)) => {
            terminal.show(&read(&sources.into(), &around, environment)?, show::intent::steps)
        }
    }
}
