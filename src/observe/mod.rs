//! Reads transcripts and context files: where the tokens went, what was called, and what it all cost.

pub mod advisor;
pub mod attempt;
pub mod intent;
pub mod inventory;
pub mod ledger;
pub mod tariffs;
pub mod totals;
pub mod trace;
pub mod trace_file;
pub mod usage;
