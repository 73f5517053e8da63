//! Builders for repositories, projects and providers.

pub mod mock;

pub mod sessions;
pub mod tables;

pub mod mcp;
pub mod project;
pub mod ray;
pub mod real;
pub mod repo;
pub mod served;
