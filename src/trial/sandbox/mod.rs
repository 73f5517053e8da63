//! Private copies of the repository, in which agents and checks run.

mod environment;
pub mod layout;
pub mod pool;
pub mod shell;
pub mod site;
mod toolchains;
pub mod variant;
pub mod workspace;
pub mod yard;
