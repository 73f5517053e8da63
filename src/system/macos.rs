//! Confinement on macOS, by Seatbelt.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::access_policy::{AccessPolicy, Backend, FileAccess, Network, Right};
use super::process::Launch;
use super::seatbelt;
use crate::experiment::text::lossy;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
pub const BACKENDS: &[Backend] = &[Backend::Seatbelt];

pub struct Confined {
    arguments: Vec<OsString>,
}

impl Confined {
    pub async fn build(backend: Backend, policy: &AccessPolicy) -> Result<Self> {
        ensure!(backend == Backend::Seatbelt, "that needs Linux");
        let netstat = Command::new("/usr/sbin/netstat").args(["-an", "-p", "tcp"]).output().await;
        let taken =
            seatbelt::listening_ports(&lossy(&netstat.context("netstat can't be run")?.stdout));
        Ok(Self { arguments: seatbelt::arguments(policy, &taken) })
    }

    /// `sandbox-exec` becomes the program, so its exit status is the program's own.
    pub fn wrap<'a>(&self, launch: &'a Launch) -> Cow<'a, Launch> {
        let words = self.arguments.iter().chain([&launch.program]).chain(&launch.args);
        let args = words.cloned().collect();
        Cow::Owned(Launch { program: SANDBOX_EXEC.into(), args, ..launch.clone() })
    }

    pub fn admit(&self, command: &mut Command, _: &Path, supervise: &dyn Fn(&mut Command)) {
        supervise(command);
    }

    pub async fn close(self) {}
}

/// Tries the profile, and returns what it leaves open. It fails inside another sandbox.
pub async fn probe(backend: Backend) -> Result<Vec<String>> {
    let mut view = FileAccess::default();
    ["/usr", "/System"].iter().for_each(|folder| view.set(Path::new(folder), Right::Read));
    let network = Network::Ports(Vec::new());
    let policy = AccessPolicy { view, network, home: "/".into(), staging: "/".into() };
    let arguments = Confined::build(backend, &policy).await?.arguments;
    let mut command = Command::new(SANDBOX_EXEC);
    let tried = command.args(arguments).arg("/usr/bin/true").env_clear().output().await?;
    ensure!(tried.status.success(), "Seatbelt doesn't work: {}", lossy(&tried.stderr).trim());
    Ok(seatbelt::GAPS.map(String::from).into())
}
