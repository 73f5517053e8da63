//! Which skills, agents and tools fired, and in what order.

pub mod command;
pub mod events;
pub mod file;
