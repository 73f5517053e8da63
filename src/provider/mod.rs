//! Everything that costs money.

pub mod catalog;
pub mod discovery;
pub mod endpoint;
pub mod judge;
pub mod lineage;
pub mod meter;
pub mod price_book;
pub mod prices;
pub mod questions;
pub mod token_count;
pub mod wire;
