//! `inventory` and `advise`, and the variants that a job takes from them.

mod advice;
mod counting;
mod files;
mod fixtures;
mod history;
mod scoring;
mod variants;
mod workflows;
