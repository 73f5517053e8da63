//! Weave's results as text.

pub mod cards;
pub mod findings;
pub mod records;
