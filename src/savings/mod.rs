//! `savings`: what would lower the bill, from everyday transcripts, and what past changes did.

mod calls;
pub mod command;
mod context;
pub mod levers;
pub mod outcomes;
mod repricing;
mod settings;
