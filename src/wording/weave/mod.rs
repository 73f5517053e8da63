//! Weave's results in words.

pub mod cards;
pub mod findings;
pub mod records;
