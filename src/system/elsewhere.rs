//! Stands in for the Linux code on systems that can't confine.

use std::path::Path;

use anyhow::{Result, bail};
use tokio::process::Command;

use super::access_policy::{AccessPolicy, Backend};

pub enum Confined {}

impl Confined {
    pub async fn build(_: Backend, _: &AccessPolicy) -> Result<Self> {
        bail!("confinement needs Linux")
    }

    pub fn admit(&self, _: &mut Command, _: &Path, _: &dyn Fn(&mut Command)) {
        match *self {}
    }

    pub async fn close(self) {
        match self {}
    }
}

pub async fn probe(_: Backend) -> Result<Vec<String>> {
    bail!("confinement needs Linux")
}
