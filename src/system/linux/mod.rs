//! Confinement on Linux: by namespaces, or by Landlock where those are forbidden.

mod descriptors;
mod mounts;
mod namespaces;
mod ruleset;

use std::path::Path;

use anyhow::{Context, Result};
use tokio::process::Command;

use self::namespaces::Namespaces;
use self::ruleset::Ruleset;
use super::access_policy::{Means, Network, View, Walls};

pub enum Enclosure {
    Namespaces(Box<Namespaces>),
    Landlock(Ruleset),
}

impl Enclosure {
    pub async fn build(means: Means, walls: &Walls) -> Result<Self> {
        Ok(match means {
            Means::Namespaces => {
                let namespaces = Namespaces::create(walls).context("user namespaces don't work")?;
                Self::Namespaces(namespaces.into())
            }
            Means::Landlock => {
                Self::Landlock(Ruleset::new(walls).context("Landlock doesn't work")?)
            }
        })
    }

    /// Makes `command` start inside, in `folder`. It must be spawned while `self` lives.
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

/// Tries the means, and returns what it leaves open on this kernel.
pub async fn probe(means: Means) -> Result<Vec<String>> {
    let workshop = tempfile::tempdir()?;
    let walls = Walls {
        view: View::default(),
        network: Network::Ports(Vec::new()),
        home: "/".into(),
        workshop: workshop.path().into(),
    };
    Enclosure::build(means, &walls).await?.close().await;
    Ok(match means {
        Means::Namespaces => Vec::new(),
        Means::Landlock => ruleset::gaps(),
    })
}
