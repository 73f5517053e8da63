//! Counts, costs and bars, as the observing commands show them.

use crate::cli::text::labelled;
pub use crate::wording::figures::{compact, dollars};

pub fn bar(part: f64, whole: f64, width: usize) -> String {
    let halves = if whole > 0.0 { (2.0 * width as f64 * part / whole).round() as usize } else { 0 };
    "█".repeat(halves / 2) + if halves % 2 == 1 { "▌" } else { "" }
}

pub fn warnings(warnings: &[String]) -> String {
    warnings.iter().map(|warning| labelled("Warning", warning)).collect()
}
