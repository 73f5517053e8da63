//! `report --html` and `serve`.

mod browser;
mod file;
mod markup;
mod rig;
mod serving;
