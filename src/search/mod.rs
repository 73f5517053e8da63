//! Which attempt next, or which verdict. Everything here is pure; docs/search.md has the reasons.

pub mod allocation;
pub mod belief;
pub mod checks;
pub mod compose;
pub mod evidence;
pub mod family;
pub mod forecast;
pub mod moments;
pub mod opening;
pub mod proof;
pub mod space;
pub mod standing;
pub mod table;
pub mod tally;
pub mod verdict;

/// Stored with each job. It changes whenever the same draws could lead to another choice.
pub const VERSION: u32 = 1;
