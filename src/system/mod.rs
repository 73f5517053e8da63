//! The operating system: child processes, git and confinement.

pub mod git;
pub mod new_repository;
