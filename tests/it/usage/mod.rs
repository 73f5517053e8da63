//! Transcripts, ledgers, traces and usage.

mod attempts;
pub mod fixtures;
mod ledger;
pub mod real;
mod records;
mod team;
mod trace;
