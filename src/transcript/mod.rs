//! One neutral form of any agent's run, and a reader for each agent.

mod blocks;
mod branches;
mod claude;
mod codex;
pub mod discovery;
pub mod header;
pub mod lines;
pub mod neutral;
mod pi;
pub mod places;
pub mod repository;
pub mod session;
pub mod spawns;
pub mod survey;
pub mod user_text;
