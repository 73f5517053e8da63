//! Sandboxes, agents and grading.

mod agents;
mod clis;
mod confinement;
mod fixtures;
mod grading;
mod handoff;
mod patches;
mod processes;
mod readers;
mod references;
mod sandboxes;
mod shapes;
mod toolchains;
