//! The real binary on real repositories, one file per command.

mod analyze;
mod catalog;
mod config;
mod demo;
mod doctor;
mod init;
mod judge;
mod library;
mod mcp;
mod optimize;
mod policies;
mod real_agents;
mod replay;
mod report;
mod resume;
mod reuse;
mod run;
mod tasks;
