//! The `weave` commands.

pub mod arguments;
pub mod commands;
mod context;
mod entries;
mod lessons;
