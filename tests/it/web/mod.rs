//! `report --html` and `serve`.

mod browser;
mod file;
mod fixtures;
mod markup;
mod serving;
