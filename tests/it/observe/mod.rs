//! Transcripts, ledgers, traces and usage.

mod attempts;
mod counting;
mod damage;
pub mod desk;
mod ledger;
pub mod real;
mod records;
mod trace;
