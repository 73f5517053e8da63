//! Finds the cheapest way to run a coding agent that still does a project's work.
//!
//! Open a [`Project`], give it [`Keys`], and analyze, optimize, read a report or run a task.

mod cli;
mod experiment;
mod job;
mod library;
mod mcp;
mod observe;
mod project;
mod provider;
mod report;
mod search;
mod system;
mod tasks;
mod transcript;
mod trial;
mod weave;
mod web;
mod wording;

#[doc(hidden)]
pub use cli::main;
pub use job::environment::EnvKeys;
pub use library::{Analysis, Error, Project, Report, Run};
pub use provider::endpoint::Keys;

/// The private layers, for this crate's own tests and benchmarks.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! open {
        ($($layer:ident),*) => {$(
            pub mod $layer {
                pub use crate::$layer::*;
            }
        )*};
    }

    open!(
        experiment, search, system, transcript, provider, trial, project, tasks, observe, weave,
        report, job
    );
}
