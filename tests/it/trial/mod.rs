//! Sandboxes, agents and grading.

mod agents;
mod grading;
mod lab;
mod patches;
mod processes;
mod sandboxes;
