//! Reads transcripts: where the tokens went, what was called, and what it all cost.

pub mod attempt;
pub mod ledger;
pub mod tariffs;
pub mod totals;
pub mod trace;
pub mod trace_file;
pub mod usage;
