//! Lends out sandboxes, and keeps returned ones since setup is the slow part.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

use super::env::{Guest, Host, SandboxEnv};
use super::layout::Layout;
use super::root::SandboxRoot;
use super::shell::Shell;
use super::turns::Turns;
use super::variant::Variant;
use super::workspace::Workspace;
use crate::experiment::patch::Patch;
use crate::experiment::problem::Problem;
use crate::system::files;
use crate::system::git::Checkout;
use crate::system::output::clip;
use crate::system::process::{Exit, Finished};
use crate::trial::order::TrialConfig;

/// How many sandboxes may wait for their base to be wanted again.
const SPARE: usize = 8;

/// A command that prepares a sandbox has failed.
#[derive(Debug, thiserror::Error)]
#[error("`{command}` {exit}{}{output}", if output.is_empty() { "" } else { ":\n" })]
pub struct Unready {
    /// Its key in `loop.yaml`.
    pub key: &'static str,
    pub command: String,
    pub exit: Exit,
    pub output: String,
}

impl Unready {
    fn check(key: &'static str, command: &str, finished: Finished) -> Result<()> {
        let exit = finished.exit;
        let output = clip(finished.stdout.trim(), 2_000);
        match exit {
            Exit::Code(0) => Ok(()),
            Exit::Stopped => bail!("cancelled"),
            _ => Err(Self { key, command: command.into(), exit, output }.into()),
        }
    }
}

/// Whether a base is likely to be wanted again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    Likely,
    /// It takes over a spare sandbox rather than adding one.
    Unlikely,
}

struct Slot {
    base: Option<String>,
    layout: Layout,
    workspace: Arc<Mutex<Workspace>>,
}

pub struct Pool {
    pub env: Arc<SandboxEnv>,
    pub cancel: CancellationToken,
    /// The longest unused first.
    spare: Mutex<Vec<Slot>>,
    made: AtomicUsize,
    turns: Turns,
    root: SandboxRoot,
}

impl Pool {
    pub fn open(
        checkout: &Checkout,
        config: &TrialConfig,
        host: Host,
        cancel: CancellationToken,
    ) -> Result<Self> {
        let temp = host.temp.canonicalize().unwrap_or(host.temp.clone());
        if temp.starts_with(&checkout.top) {
            let message = format!("the temp folder {} is inside the repository", temp.display());
            return Err(Problem::input(message).help("set TMPDIR to a folder outside it").into());
        }
        let root = SandboxRoot::create(&temp)?;
        let env = Arc::new(SandboxEnv::new(checkout, config, host, &root.folder)?);
        Ok(Self {
            turns: Turns::new(env.checks_share_ports()),
            env,
            cancel,
            spare: Mutex::default(),
            made: AtomicUsize::new(0),
            root,
        })
    }

    /// A sandbox with `base` checked out and set up. A failing setup is an [`Unready`].
    pub async fn lease(&self, base: &str, reuse: Reuse) -> Result<Sandbox<'_>> {
        if self.cancel.is_cancelled() {
            bail!("cancelled");
        }
        let slot = match self.take_spare(base, reuse) {
            Some(slot) => slot,
            None => self.add_slot().await?,
        };
        let is_ready = slot.base.as_deref() == Some(base);
        let mut sandbox = Sandbox { pool: self, slot: Some(slot) };
        if !is_ready {
            let commit = base.to_owned();
            sandbox.with(move |workspace| workspace.check_out(&commit)).await?;
            let set_up = sandbox.run_setup(Guest::Setup).await;
            sandbox.slot.as_mut().expect("it is lent").base = set_up.is_ok().then(|| base.into());
            if set_up.is_ok() {
                sandbox.with(Workspace::seal).await?;
            } else {
                sandbox.with(Workspace::forget_setup).await?;
                self.spare().extend(sandbox.slot.take());
            }
            set_up?;
        }
        Ok(sandbox)
    }

    fn spare(&self) -> std::sync::MutexGuard<'_, Vec<Slot>> {
        self.spare.lock().expect("no holder panics")
    }

    fn take_spare(&self, base: &str, reuse: Reuse) -> Option<Slot> {
        let mut spare = self.spare();
        let holding = |base| spare.iter().rposition(|slot| slot.base.as_deref() == base);
        let index = holding(Some(base)).or(holding(None)).or(match reuse {
            Reuse::Likely => (spare.len() >= SPARE).then_some(0),
            Reuse::Unlikely => spare.len().checked_sub(1),
        })?;
        Some(spare.remove(index))
    }

    async fn add_slot(&self) -> Result<Slot> {
        let folder = self.root.folder.join(self.made.fetch_add(1, Ordering::Relaxed).to_string());
        let layout = Layout::new(&folder, &self.env.checkout.prefix);
        let env = self.env.clone();
        let planned = layout.clone();
        let workspace = tokio::task::spawn_blocking(|| Workspace::create(env, planned)).await??;
        Ok(Slot { base: None, layout, workspace: Arc::new(Mutex::new(workspace)) })
    }
}

/// It is removed when dropped, unless it was given back.
pub struct Sandbox<'a> {
    pool: &'a Pool,
    slot: Option<Slot>,
}

impl Sandbox<'_> {
    fn slot(&self) -> &Slot {
        self.slot.as_ref().expect("it is lent")
    }

    pub fn layout(&self) -> &Layout {
        &self.slot().layout
    }

    pub fn env(&self) -> &Arc<SandboxEnv> {
        &self.pool.env
    }

    pub fn turns(&self) -> &Turns {
        &self.pool.turns
    }

    /// Works on the files, off the async threads. No shell may be open meanwhile.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Workspace) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let workspace = self.slot().workspace.clone();
        let work = move || work(&mut workspace.lock().expect("no holder panics"));
        tokio::task::spawn_blocking(work).await?
    }

    async fn bare_shell(&self, guest: Guest<'_>) -> Result<Shell> {
        Shell::open(self.env(), self.layout(), guest, self.pool.cancel.child_token()).await
    }

    /// With the project's services started afresh. If they fail, the error is an [`Unready`].
    pub async fn shell(&self, guest: Guest<'_>) -> Result<Shell> {
        let mut shell = self.bare_shell(guest).await?;
        if let Some(line) = &self.env().config.commands.services {
            let started = shell.start_services(line).await;
            if let Err(error) = started.and_then(|it| Unready::check("project.services", line, it))
            {
                shell.close().await;
                return Err(error);
            }
        }
        Ok(shell)
    }

    pub async fn run_setup(&self, guest: Guest<'_>) -> Result<()> {
        let Some(line) = &self.env().config.commands.setup else { return Ok(()) };
        let shell = self.bare_shell(guest).await?;
        let finished = shell.run(&shell.command(line)).await;
        shell.close().await;
        Unready::check("project.commands.setup", line, finished?)
    }

    /// Takes the patch without the variant, and gives the sandbox back.
    pub async fn into_patch(mut self, variant: Variant) -> Result<Option<Patch>> {
        let harvest =
            |workspace: &mut Workspace| variant.lift(workspace).and_then(|()| workspace.harvest());
        let (patch, reset) = self.with(harvest).await?;
        if reset.is_ok() {
            self.pool.spare().extend(self.slot.take());
        }
        Ok(patch)
    }

    /// Resets it for the next use. One that can't be reset is removed.
    pub async fn give_back(mut self) {
        if self.with(Workspace::reset).await.is_ok() {
            self.pool.spare().extend(self.slot.take());
        }
    }
}

impl Drop for Sandbox<'_> {
    fn drop(&mut self) {
        if let Some(folder) = self.slot.as_ref().and_then(|slot| slot.layout.open.parent()) {
            _ = files::remove(folder);
        }
    }
}
