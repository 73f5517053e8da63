//! `ledger`, `trace` and `usage`, over everyday transcripts or over a project's attempts.

pub mod ledger;
pub mod sources;
pub mod trace;
pub mod usage;
