//! Confinement on macOS, by Seatbelt.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::net::TcpListener;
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
        Ok(Self { arguments: seatbelt::arguments(policy, &listening_ports().await?) })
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

async fn listening_ports() -> Result<BTreeSet<u16>> {
    let netstat = Command::new("/usr/sbin/netstat").args(["-an", "-p", "tcp"]).output().await;
    Ok(seatbelt::listening_ports(&lossy(&netstat.context("netstat can't be run")?.stdout)))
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
    // Some versions of macOS list no server to an ordinary user.
    let server = TcpListener::bind("127.0.0.1:0")?;
    let is_listed = listening_ports().await?.contains(&server.local_addr()?.port());
    let unlisted = (!is_listed).then_some("all of this machine's servers can be reached");
    Ok(seatbelt::GAPS.into_iter().chain(unlisted).map(String::from).collect())
}
