//! Notices an agent that is updated while a job runs, as CLIs update themselves.

use std::sync::Mutex;
use std::time::SystemTime;

use super::identity::{AgentIdentity, identify};
use super::program::Program;
use crate::system::git::Checkout;
use crate::trial::order::AgentSetup;

pub struct UpdateWatch {
    checkout: Checkout,
    agent: AgentSetup,
    at_start: AgentIdentity,
    /// The version that was last seen, and the times of the agent's files then.
    latest: Mutex<(String, Vec<Option<SystemTime>>)>,
}

impl UpdateWatch {
    pub fn new(checkout: &Checkout, agent: &AgentSetup, at_start: &AgentIdentity) -> Self {
        Self {
            checkout: checkout.clone(),
            agent: agent.clone(),
            at_start: at_start.clone(),
            latest: Mutex::new((at_start.version.clone(), Vec::new())),
        }
    }

    /// The version that an attempt ran under. If it changed meanwhile, that is neither of the two.
    pub async fn during<T>(&self, attempt: impl Future<Output = T>) -> (T, String) {
        let before = self.version().await;
        let result = attempt.await;
        let after = self.version().await;
        (result, if before == after { after } else { format!("{before} or {after}") })
    }

    async fn version(&self) -> String {
        let times = self.file_times();
        let (known, known_times) = self.latest.lock().expect("no holder panics").clone();
        // A CLI may be a shim that stays as it is, so only its answer tells.
        let is_cli = self.agent.description().is_some() && !self.agent.is_script();
        if !is_cli && times == known_times {
            return known;
        }
        let version = match identify(&self.checkout, &self.agent).await {
            Ok(now) if is_cli || now.setup == self.at_start.setup => now.version,
            Ok(now) => format!("{} as edited ({:.8})", now.version, now.setup),
            Err(_) => "unknown".into(),
        };
        *self.latest.lock().expect("no holder panics") = (version.clone(), times);
        version
    }

    fn file_times(&self) -> Vec<Option<SystemTime>> {
        let program = Program::find(&self.checkout, &self.agent, &std::env::vars_os().collect());
        let files = program.map(|program| program.files()).unwrap_or_default();
        files.iter().map(|file| file.metadata().and_then(|it| it.modified()).ok()).collect()
    }
}
