//! Finds the cheapest way to run a coding agent that still does a project's work.
//!
//! Open a [`Project`], give it [`Keys`], and analyze, optimize, read a report or run a task.

mod adopt;
mod cli;
mod commands;
mod experiment;
mod intent;
mod inventory;
mod job;
mod library;
mod mcp;
mod project;
mod provider;
mod report;
mod runtime;
mod savings;
mod search;
mod system;
mod tasks;
mod transcript;
mod trial;
mod usage;
mod weave;
mod web;
mod wording;

#[doc(hidden)]
pub use cli::main;
pub use library::{Analysis, Error, Project, Report, Run};
pub use provider::endpoint::Keys;
pub use runtime::environment::EnvKeys;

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
        experiment, search, system, transcript, provider, trial, project, tasks, runtime, usage,
        inventory, weave, intent, report, job, commands
    );
}
