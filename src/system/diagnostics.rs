//! The log that `LOOPGAUGE_LOG` switches on. Its lines hold ids, names and figures, and never a
//! text from a user, an agent or a provider, which could hold a key or a prompt.

use std::fmt::Display;

use tracing::{Level, Span};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::experiment::id::AttemptId;
use crate::experiment::problem::Problem;

pub fn start() -> Result<(), Problem> {
    let typed = std::env::var("LOOPGAUGE_LOG").unwrap_or_default();
    let level = match typed.trim().to_lowercase().as_str() {
        "" | "0" | "off" => return Ok(()),
        "1" | "info" => Level::INFO,
        "debug" | "trace" => Level::DEBUG,
        _ => return Err(Problem::input("LOOPGAUGE_LOG must be info, debug or off")),
    };
    // Libraries log whole requests.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(only_ours).with(lines).init();
    Ok(())
}

/// `job` may also be a run's id, or that of another command that spends.
pub fn attempt_span(job: &impl Display, attempt: &AttemptId) -> Span {
    tracing::info_span!(parent: None, "attempt", %job, %attempt)
}

pub fn job_span(job: &impl Display) -> Span {
    tracing::info_span!(parent: None, "job", %job)
}
