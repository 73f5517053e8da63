//! Builders for repositories, projects and providers.

pub mod mock;

pub mod tables;

pub mod real;
pub mod repo;
