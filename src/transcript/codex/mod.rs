//! Codex's rollouts.

mod reader;
mod record;
mod rollout;

pub use reader::read;
