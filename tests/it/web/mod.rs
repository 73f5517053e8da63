//! `report --html` and `serve`.

mod browser;
mod file;
mod fixtures;
mod leaks;
mod markup;
mod serving;
