//! `inventory` and `advise`, and the variants that a job takes from them.

mod advice;
mod counting;
mod files;
mod history;
mod rig;
mod scoring;
mod variants;
mod workflows;
