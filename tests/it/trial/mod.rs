//! Sandboxes, agents and grading.

mod agents;
mod clis;
mod confinement;
mod grading;
mod lab;
mod patches;
mod processes;
mod references;
mod sandboxes;
mod shapes;
mod toolchains;
