//! Each result as text: the answer first, then what supports it, then the next command.

pub mod analysis;
pub mod comparison;
pub mod lists;
pub mod report;
pub mod tasks;
