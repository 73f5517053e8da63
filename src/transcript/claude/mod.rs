//! Claude Code's session files.

mod reader;
mod record;
mod thread_builder;

pub use reader::read;
