//! What the user writes.

mod config;
