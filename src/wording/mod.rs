//! Results in words, which the terminal and the web pages each lay out in their own way.

pub mod cards;
pub mod figures;
pub mod findings;
pub mod intent;
pub mod inventory;
pub mod records;
pub mod report;
pub mod sheet;
pub mod usage;
