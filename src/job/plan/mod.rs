//! What a job will try, and what it can be expected to show. Nothing here spends.

pub mod arms;
pub mod candidates;
pub mod forecast;
mod pooling;
pub mod proposal;
