//! The rules for money and for grades, at their edges.

mod grading;
mod money;
