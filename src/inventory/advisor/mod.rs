//! What to do about an inventory, given its history and what was used. Only `explain` does I/O.

pub mod dead_weight;
pub mod document;
pub mod explain;
pub mod findings;
pub mod restated;
