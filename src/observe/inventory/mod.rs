//! What a project's context files cost, and how much of them is said twice.

pub mod bands;
pub mod document;
pub mod gather;
pub mod history;
pub mod measure;
pub mod redundancy;
pub mod shingles;
pub mod source;
pub mod tree;
pub mod workflow;
