//! Transcripts, ledgers, traces and usage.

mod attempts;
mod counting;
mod damage;
pub mod fixtures;
mod ledger;
pub mod real;
mod records;
mod trace;
