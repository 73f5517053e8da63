//! What to do about an inventory, given its history and what was used. Pure.

pub mod dead_weight;
pub mod document;
pub mod findings;
pub mod restated;
