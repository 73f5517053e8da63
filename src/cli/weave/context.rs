//! What the `weave` commands share: the project, who is calling, and what the log has told.

use std::io::{IsTerminal, stdin};

use anyhow::Result;
use serde::Serialize;

use crate::cli::show::weave::cards as show;
use crate::cli::terminal::{ExitStatus, Terminal, warning};
use crate::cli::text::wrapped;
use crate::experiment::problem::Problem;
use crate::project::state::StateFolder;
use crate::usage::sources::WorkingFolder;
use crate::weave::records::joining::{self, Caller};
use crate::weave::records::reader::RecordView;
use crate::weave::sessions::Roster;

pub struct WeaveContext<'a> {
    pub terminal: &'a Terminal,
    pub state: StateFolder,
    pub class: String,
    pub caller: Caller,
    pub roster: Roster,
}

impl<'a> WeaveContext<'a> {
    pub fn open(terminal: &'a Terminal) -> Result<Self> {
        let WorkingFolder { state, class, warnings, .. } =
            WorkingFolder::find(terminal.config.as_deref())?;
        let caller = Caller::new(|name| std::env::var(name).ok());
        let (roster, refused) = joining::take_in(&state, &caller, &class)?;
        warnings.iter().chain(&refused).for_each(|message| warning(message));
        Ok(Self { terminal, state, class, caller, roster })
    }

    pub fn show<T: Serialize>(
        &self,
        view: &RecordView<T>,
        text: impl FnOnce(&T) -> String,
    ) -> Result<ExitStatus> {
        self.terminal.show(view, |view| show::framed(view, text))
    }

    pub fn done(&self, document: &impl Serialize, sentence: &str) -> Result<ExitStatus> {
        self.terminal.show(document, |_| wrapped("", sentence))
    }

    /// What is written in a sandbox would end up in the attempt's patch.
    pub fn require_project(&self) -> Result<(), Problem> {
        match self.caller.in_attempt {
            true => Err(Problem::input("an attempt can only post to the board")),
            false => Ok(()),
        }
    }

    pub fn require_no_agent(&self, to: &str) -> Result<(), Problem> {
        match self.caller.session.is_some() || self.caller.in_attempt {
            true => Err(Problem::input(format!(
                "only a person can {to}, and this is an agent's session"
            ))),
            false => Ok(()),
        }
    }

    pub fn require_person(&self, to: &str) -> Result<(), Problem> {
        self.require_no_agent(to)?;
        match self.terminal.yes || stdin().is_terminal() {
            true => Ok(()),
            false => {
                Err(Problem::input(format!("only a person can {to}, and there is no terminal"))
                    .help("pass --yes if you have decided it yourself"))
            }
        }
    }
}
