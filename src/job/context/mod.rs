//! `inventory` and `advise`, and what a job does with its context files.

pub mod at_head;
pub mod counting;
pub mod explain;
pub mod place;
pub mod reading;
pub mod recording;
pub mod variants;
