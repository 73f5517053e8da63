//! Every test that runs a process, a server or a repository.

#[path = "../support/mod.rs"]
mod support;

mod provider;

mod trial;

mod search;

mod commands;
mod intent;
mod inventory;
mod layers;
mod observe;
mod release;
mod scale;
mod weave;
mod web;
