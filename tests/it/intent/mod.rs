//! `intent`: steps, requests, judges and what follows from them.

mod analysis;
mod eval;
mod judges;
mod real;
mod report;
mod rig;
mod rules;
mod steps;
mod tracking;
