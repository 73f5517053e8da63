//! A report as one file, and the pages that `serve` renders. No rule lives here.

mod attempt;
mod bars;
mod chart;
pub mod file;
mod frame;
mod grid;
mod parts;
mod plots;
mod report;
