//! An attempt's own coordination log, in its scratch folder, where no other attempt can see it.

use std::io;
use std::path::PathBuf;

use super::order::Order;
use super::sandbox::shell::Shell;
use crate::experiment::text::lossy;
use crate::experiment::weave_variables::WeaveVariables;
use crate::system::files::Folder;

/// A longer log is left unread.
const MOST_BYTES: u64 = 1 << 20;

pub struct CoordinationLog {
    scratch: Folder,
    name: PathBuf,
}

impl CoordinationLog {
    /// Gives the shell's programs the variables of a joined agent.
    pub fn open(shell: &mut Shell, order: &Order) -> io::Result<Self> {
        let log = Self { scratch: Folder(shell.layout.temp()), name: "coordination.jsonl".into() };
        log.scratch.write(&log.name, b"", false)?;
        let harness = order.arm.agent.to_string();
        let tree = shell.layout.tree();
        let head = std::fs::read_to_string(tree.join(".git/HEAD")).unwrap_or_default();
        let variables = WeaveVariables {
            session: order.id.as_str(),
            workspace: &shell.layout.project(),
            worktree: &tree,
            branch: head.trim().strip_prefix("ref: refs/heads/").unwrap_or("HEAD"),
            agent: &harness,
            harness: &harness,
            log: &log.scratch.0.join(&log.name),
        };
        shell.set_variables(variables.variables());
        shell.set_variables([("LOOPGAUGE_ATTEMPT".into(), order.id.as_str().into())]);
        Ok(log)
    }

    /// What was written to it.
    pub fn close(self) -> String {
        let written = self.scratch.read(&self.name, MOST_BYTES).unwrap_or_default();
        drop(self.scratch.remove(&self.name));
        lossy(&written).into_owned()
    }
}
