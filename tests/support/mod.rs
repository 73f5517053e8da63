//! Builders for repositories, projects and providers.

pub mod every;
pub mod mcp;
pub mod mock;
pub mod project;
pub mod ray;
pub mod real;
pub mod repo;
pub mod served;
pub mod sessions;
pub mod tables;
