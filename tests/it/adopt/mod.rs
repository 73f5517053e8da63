//! `adopt`, and `adopt --undo`.

pub mod fixtures;
mod real;
mod settings;
