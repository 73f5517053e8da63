//! Turns an order into an outcome. A trial never opens the store.

pub mod agent;
pub mod bench;
pub mod handoff;
pub mod order;
