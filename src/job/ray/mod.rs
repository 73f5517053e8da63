//! Attempts as jobs on a Ray cluster.
//!
//! The caller packs an `remote_order` and what it needs (`packages`), submits it (`api`) and reads the
//! job's log (`following`). On the worker, `runner` carries it out. `cluster` ties these together.

mod api;
pub mod cluster;
mod following;
pub mod leasing;
mod packages;
pub(super) mod protocol;
pub mod runner;
