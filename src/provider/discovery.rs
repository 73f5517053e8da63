//! Which models are worth trying.

use anyhow::Result;

use super::price_book::PriceBook;
use crate::experiment::bill::Tokens;

/// A million tokens, in the mix that is typical of coding agents.
pub const TYPICAL_MIX: Tokens =
    Tokens { input: 1_000, output: 4_000, cache_read: 930_000, cache_write: 65_000 };

/// The names of models cheaper than the teacher, the closest in rank first. `offered` is the
/// provider's own list, if it could be read; `allowed` is empty when every model is.
pub fn candidates(
    _prices: &PriceBook,
    _teacher: &str,
    _offered: Option<&[String]>,
    _allowed: &[String],
    _most: usize,
) -> Result<Vec<String>> {
    todo!()
}

/// A model's price over the teacher's, on a mix of tokens spread over ordinary requests.
pub fn price_ratio(_prices: &PriceBook, _model: &str, _teacher: &str, _mix: Tokens) -> Result<f64> {
    todo!()
}
