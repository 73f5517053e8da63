//! The variables that tell an agent who it is and where to report.

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// We set the first spelling, and read both.
pub const PREFIXES: [&str; 2] = ["LOOPGAUGE_", "AIDE_"];

pub struct WeaveVariables<'a> {
    pub session: &'a str,
    /// The project's root.
    pub workspace: &'a Path,
    /// The top of its checkout.
    pub worktree: &'a Path,
    pub branch: &'a str,
    pub agent: &'a str,
    pub harness: &'a str,
    pub log: &'a Path,
}

impl WeaveVariables<'_> {
    pub fn variables(&self) -> [(OsString, OsString); 8] {
        let values: [(&str, &OsStr); 8] = [
            ("SESSION", self.session.as_ref()),
            ("WORKSPACE", self.workspace.as_ref()),
            ("WORKTREE", self.worktree.as_ref()),
            ("BRANCH", self.branch.as_ref()),
            ("AGENT", self.agent.as_ref()),
            ("HARNESS", self.harness.as_ref()),
            ("TERMINAL_ID", self.session.as_ref()),
            ("CONTRACT_LOG", self.log.as_ref()),
        ];
        values.map(|(name, value)| (format!("{}{name}", PREFIXES[0]).into(), value.to_owned()))
    }
}
