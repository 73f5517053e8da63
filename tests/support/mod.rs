//! Builders for repositories, projects and providers.

pub mod mock;

pub mod sessions;
pub mod tables;

pub mod project;
pub mod real;
pub mod repo;
