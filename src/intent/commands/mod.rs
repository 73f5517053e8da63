//! `intent` and its subcommands.

pub mod analyze;
pub mod draft;
pub mod eval;
pub mod report;
