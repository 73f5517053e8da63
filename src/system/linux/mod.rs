//! Confinement on Linux: by namespaces, or by Landlock where those are forbidden.

mod descriptors;
mod mounts;
mod namespaces;
mod ruleset;

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, bail};
use tokio::process::Command;

use self::namespaces::Namespaces;
use self::ruleset::Ruleset;
use super::access_policy::{AccessPolicy, Backend, FileAccess, Network};
use super::process::Launch;

/// The strongest first.
pub const BACKENDS: &[Backend] = &[Backend::Namespaces, Backend::Landlock];

pub enum Confined {
    Namespaces(Box<Namespaces>),
    Landlock(Ruleset),
}

impl Confined {
    pub async fn build(backend: Backend, policy: &AccessPolicy) -> Result<Self> {
        Ok(match backend {
            Backend::Namespaces => {
                let namespaces =
                    Namespaces::create(policy).context("user namespaces don't work")?;
                Self::Namespaces(namespaces.into())
            }
            Backend::Landlock => {
                Self::Landlock(Ruleset::new(policy).context("Landlock doesn't work")?)
            }
            Backend::Seatbelt => bail!("Seatbelt needs macOS"),
        })
    }

    /// No other program has to stand in between.
    pub fn wrap<'a>(&self, launch: &'a Launch) -> Cow<'a, Launch> {
        Cow::Borrowed(launch)
    }

    /// Makes `command` start inside, in `folder`.
    pub fn admit(&self, command: &mut Command, folder: &Path, supervise: &dyn Fn(&mut Command)) {
        match self {
            // The supervisor goes inside too, since orphans never leave their PID namespace.
            Self::Namespaces(namespaces) => {
                namespaces.enter(command, folder);
                supervise(command);
            }
            Self::Landlock(ruleset) => {
                supervise(command);
                ruleset.impose(command);
            }
        }
    }

    pub async fn close(self) {
        if let Self::Namespaces(namespaces) = self {
            namespaces.close().await;
        }
    }
}

/// Tries the backend, and returns what it leaves open on this kernel.
pub async fn probe(backend: Backend) -> Result<Vec<String>> {
    let staging = tempfile::tempdir()?;
    let policy = AccessPolicy {
        view: FileAccess::default(),
        network: Network::Ports(Vec::new()),
        home: "/".into(),
        staging: staging.path().into(),
    };
    Confined::build(backend, &policy).await?.close().await;
    Ok(if backend == Backend::Landlock { ruleset::gaps() } else { Vec::new() })
}
