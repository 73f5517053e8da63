//! Sandboxes, agents and grading.

mod agents;
mod clis;
mod confinement;
pub mod fixtures;
mod grading;
mod handoff;
mod patches;
mod readers;
mod references;
mod sandboxes;
mod shapes;
mod toolchains;
