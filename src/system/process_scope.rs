//! A place where programs run together, under one access policy, and end together.

use std::sync::Mutex;

use anyhow::{Context, Result};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::access_policy::{AccessPolicy, Backend};
use super::kernel::Confined;
use super::process::{Exit, Finished, Launch, ProcessTree};

/// Dropping it ends its programs too, but only `close` waits until they are gone.
pub struct ProcessScope {
    enclosure: Option<Confined>,
    closing: CancellationToken,
    lingering: Mutex<Vec<JoinHandle<()>>>,
}

impl ProcessScope {
    pub fn unconfined() -> Self {
        Self { enclosure: None, closing: CancellationToken::new(), lingering: Mutex::default() }
    }

    pub async fn confined(backend: Backend, policy: &AccessPolicy) -> Result<Self> {
        let mut scope = Self::unconfined();
        scope.enclosure = Some(Confined::build(backend, policy).await?);
        Ok(scope)
    }

    /// An error means that the program could not be started. Dropping the future ends its tree.
    pub async fn run(&self, launch: &Launch, stop: &CancellationToken) -> Result<Finished> {
        let mut tree = self.start(launch)?;
        let exit = tree.wait(launch, stop).await;
        tracing::debug!(program = ?launch.program, "a program {exit}");
        if !(launch.linger && matches!(exit, Exit::Code(_))) {
            tree.end().await;
            return Ok(tree.finish(exit));
        }
        Ok(self.leave_running(tree, exit))
    }

    /// Like `run`, but it only stops waiting: the program runs on until the scope closes.
    pub async fn run_server(&self, launch: &Launch, stop: &CancellationToken) -> Result<Finished> {
        let mut tree = self.start(launch)?;
        let exit = tree.wait(launch, stop).await;
        Ok(self.leave_running(tree, exit))
    }

    fn start(&self, launch: &Launch) -> Result<ProcessTree> {
        let wrapped = self.enclosure.as_ref().map(|enclosure| enclosure.wrap(launch));
        ProcessTree::start(wrapped.as_deref().unwrap_or(launch), |command, supervise| {
            match &self.enclosure {
                Some(enclosure) => enclosure.admit(command, &launch.folder, supervise),
                None => supervise(command),
            }
        })
        .with_context(|| format!("can't start {}", launch.program.display()))
    }

    fn leave_running(&self, mut tree: ProcessTree, exit: Exit) -> Finished {
        let finished = tree.finish(exit);
        let task = tokio::spawn(tree.linger(self.closing.clone()));
        self.lingering.lock().expect("no holder panics").push(task);
        finished
    }

    pub async fn close(mut self) {
        self.closing.cancel();
        if let Some(enclosure) = self.enclosure.take() {
            enclosure.close().await;
        }
        for task in std::mem::take(self.lingering.get_mut().expect("no holder panics")) {
            _ = task.await;
        }
    }
}

impl Drop for ProcessScope {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}
