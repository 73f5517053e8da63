//! `intent` and its subcommands.

pub mod analyze;
pub mod asker;
pub mod draft;
pub mod episodes;
pub mod eval;
pub mod judging;
pub mod reading;
pub mod report;
