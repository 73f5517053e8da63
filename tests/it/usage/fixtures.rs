//! A repository with no `loop.yaml`, a scratch home, and a folder for transcripts.

use std::ops::Deref;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::project::Project;
use crate::support::repo::Repo;
use crate::support::sessions::{assert_adds_up, counts};

pub struct Machine(pub Project);

impl Deref for Machine {
    type Target = Project;
    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Machine {
    pub fn new() -> Self {
        let mut project = Project::bare(Repo::with(&[("README.md", "Hi.\n")]));
        project.variables.push(("TZ", "UTC".into()));
        std::fs::create_dir(project.beside("logs")).unwrap();
        Self(project)
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.beside("logs").join(name)
    }

    /// A command's JSON, over the folder of transcripts.
    pub fn read(&self, arguments: &[&str]) -> Value {
        self.json(&[arguments, &[self.log("").to_str().unwrap()]].concat())
    }

    /// The calls and the tokens, on which `usage` and `ledger` have to agree.
    pub fn totals(&self) -> (u64, [u64; 4]) {
        let (usage, ledger) = (self.read(&["usage"]), self.read(&["ledger"]));
        assert_eq!(usage["totals"], ledger["totals"]);
        assert_adds_up(&ledger, &usage["totals"]["tokens"]);
        (usage["totals"]["calls"].as_u64().unwrap(), counts(&usage["totals"]["tokens"]))
    }
}
