//! An adapter per agent.

pub mod api;
