//! Claude Code's session files.

mod reader;
mod record;
mod strand;

pub use reader::read;
