//! `adopt`: a job's best direct policy in the project's agent settings, and out again.

pub mod command;
mod edit;
mod json;
pub mod layers;
mod policy;
mod toml;
mod undo;
