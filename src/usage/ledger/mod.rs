//! The token ledger: every token of a transcript, assigned to an activity.

pub mod activity;
pub mod build;
pub mod category;
pub mod command;
mod context;
pub mod document;
pub mod literate;
pub mod reconcile;
mod shares;
pub mod shell;
