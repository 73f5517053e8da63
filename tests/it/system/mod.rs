//! Child processes and the log.

mod diagnostics;
mod processes;
