//! The operating system: child processes, git and confinement.

pub mod confinement;
pub mod diagnostics;
pub mod disk;
pub mod files;
pub mod git;
pub mod new_repository;

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "nothing enforces them there"))]
pub mod access_policy;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod kernel;
#[cfg(not(target_os = "linux"))]
#[path = "elsewhere.rs"]
mod kernel;
pub mod output;
pub mod process;
pub mod process_scope;
pub mod relay;
pub mod snapshot;
mod supervisor;
