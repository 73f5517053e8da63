//! `loopgauge.db`: jobs, attempts, grades, bills and caches.
//!
//! An attempt is written as `cut` before its agent starts, so a crash leaves the truth behind. Its
//! reuse key is `VERSION:TASK:ARM:REPETITION`, of digests that hold no name and no check. `TASK`
//! holds the cap, or $3 for a derived one; a job also looks under the caps of earlier jobs, and
//! judges by the bills whether an attempt fits. A `cut` or `fault` attempt is never reused. An
//! empty file `redacted` in its folder marks one that holds no value of `sandbox.env`.
//!
//! A grade is immutable, and keyed by attempt and checks. A bill is synced to disk before its
//! request is sent, and again when it settles. A job keeps its plan, priors, draws and verdict,
//! whatever a later job, regrade or search would say. A claim stops two live jobs from paying for
//! one attempt, and lapses with its job's file lock.

pub mod attempts;
pub mod bills;
pub mod connection;
mod copying;
pub mod documents;
pub mod draws;
pub mod jobs;
pub mod leases;
