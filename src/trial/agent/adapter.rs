//! What an adapter is given, and what it gives back.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::program::Program;
use crate::experiment::attempt::Limit;
use crate::experiment::money::Usd;
use crate::experiment::redaction::Redactor;
use crate::provider::meter::Pass;
use crate::system::files::Folder;
use crate::system::output::clip;
use crate::system::process::{Finished, Launch};
use crate::trial::order::Order;
use crate::trial::sandbox::shell::Shell;

/// How much of an agent's stderr and final message is kept.
pub const KEPT_BYTES: usize = 64 << 10;
/// How long an adapter has to return once `shell.stop` is cancelled. Then it is dropped.
pub const TIME_TO_STOP: Duration = Duration::from_secs(6);

pub struct Assignment<'a> {
    pub order: &'a Order,
    pub pass: &'a Pass,
    /// Runs programs in the sandbox. Its `stop` is cancelled on a time-out, a cap or a cancel.
    pub shell: &'a Shell,
    pub program: &'a Program,
    pub redactor: &'a Redactor,
    pub network_access: bool,
    /// Whether the kernel holds the shell's programs in.
    pub confined: bool,
}

impl Assignment<'_> {
    /// Writes a file in the scratch home, and returns its full path.
    pub fn write_in_home(&self, path: &str, text: &str) -> io::Result<PathBuf> {
        let home = Folder(self.shell.layout.home());
        home.write(Path::new(path), text.as_bytes(), false).map(|()| home.0.join(path))
    }

    /// The agent's program, with the prompt on stdin.
    pub fn launch(&self) -> Launch {
        let words = self.program.words(&self.shell.layout.project());
        let launch = self.shell.program(&words[0]).args(&words[1..]);
        // The last event, which holds the result, has to fit in the tail.
        Launch { stdin: self.order.prompt.clone().into(), keep: 8 << 20, ..launch }
    }
}

/// How the agent says that its run ended. What the meter saw overrules it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ClaimedEnding {
    #[default]
    Finished,
    OverLimit(Limit),
    /// It ended with an error status of its own choosing, in these words.
    GaveUp(String),
    /// It crashed, or stopped on an error, in these words.
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentResult {
    pub claim: ClaimedEnding,
    pub final_message: Option<String>,
    pub reported_cost: Option<Usd>,
    pub warnings: Vec<String>,
    pub log: String,
}

impl AgentResult {
    /// What a program's exit status and stderr alone tell.
    pub fn of(finished: &Finished) -> Self {
        let claim = match (finished.exit.is_success(), finished.stderr.trim()) {
            (true, _) => ClaimedEnding::Finished,
            (false, "") => ClaimedEnding::Failed(format!("the agent {}", finished.exit)),
            (false, said) => {
                ClaimedEnding::Failed(format!("the agent {}: {}", finished.exit, clip(said, 600)))
            }
        };
        Self { claim, log: clip(&finished.stderr, KEPT_BYTES), ..Self::default() }
    }
}
