//! The catalog, the meter and the `api` agent.

mod pricing;
#[allow(dead_code)]
mod rig;
