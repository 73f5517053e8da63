//! Which attempt next, or which verdict. Everything here is pure; docs/search.md is the overview.
//!
//! A choice depends only on the draws and the money left, so resuming is running the search again,
//! and `replay` tests the code that spends money. There is no opening round, so many arms cost no
//! more to start on than few.

pub mod abilities;
pub mod allocation;
pub mod belief;
pub mod checks;
pub mod compose;
pub mod efforts;
pub mod evidence;
pub mod family;
pub mod forecast;
pub mod gaussian;
pub mod kinship;
pub mod likelihood;
pub mod lookahead;
pub mod model;
pub mod moments;
pub mod near_misses;
pub mod prior_summary;
pub mod priors;
pub mod proof;
pub mod record;
pub mod space;
pub mod standing;
pub mod table;
pub mod tally;
pub mod task_ease;
pub mod variants;
pub mod verdict;

/// Stored with each job. It changes whenever the same draws could lead to another choice.
pub const VERSION: u32 = 2;
