//! `intent` and its subcommands.

pub mod reading;
pub mod report;
