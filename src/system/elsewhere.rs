//! Stands in for the Linux code on systems that can't confine.

use std::path::Path;

use anyhow::{Result, bail};
use tokio::process::Command;

use super::access_policy::{Means, Walls};

pub enum Enclosure {}

impl Enclosure {
    pub async fn build(_: Means, _: &Walls) -> Result<Self> {
        bail!("confinement needs Linux")
    }

    pub fn admit(&self, _: &mut Command, _: &Path, _: &dyn Fn(&mut Command)) {
        match *self {}
    }

    pub async fn close(self) {
        match self {}
    }
}

pub async fn probe(_: Means) -> Result<Vec<String>> {
    bail!("confinement needs Linux")
}
