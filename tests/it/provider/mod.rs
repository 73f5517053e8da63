//! The catalog, the meter and the `api` agent.

mod api_agent;
mod budget;
mod catalog;
mod discovery;
mod failures;
mod keys;
mod pricing;
mod refusals;
pub mod rig;
mod transcript;
