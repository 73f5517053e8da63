//! Judges how agents work, from evidence. Its rules are pure, and `records` does their I/O.

pub mod accountability;
pub mod attempt;
pub mod board;
pub mod card;
pub mod conduct;
pub mod episode;
pub mod findings;
pub mod floors;
pub mod lessons;
pub mod logs;
pub mod rank;
pub mod records;
pub mod sessions;
pub mod standing;
pub mod words;
