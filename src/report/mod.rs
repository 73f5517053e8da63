//! A job's figures.

pub mod advice;
pub mod build;
pub mod comparison;
pub mod document;
pub mod facts;
pub mod generated;
pub mod opportunities;
pub mod outcome_csv;
pub mod policies;
pub mod savings;
pub mod stored;
