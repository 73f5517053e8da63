//! Tokens, dollars and invocations, over time and by model, project or session.

pub mod expiry;
pub mod invocations;
pub mod record;
pub mod spending;
pub mod volume;
