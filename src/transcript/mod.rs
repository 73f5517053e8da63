//! One neutral form of any agent's run.

pub mod neutral;
