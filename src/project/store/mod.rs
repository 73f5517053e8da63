//! `loopgauge.db`: jobs, attempts, grades, bills and caches.

pub mod attempts;
pub mod bills;
pub mod connection;
mod copying;
pub mod documents;
pub mod draws;
pub mod jobs;
pub mod leases;
