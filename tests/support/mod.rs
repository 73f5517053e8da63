//! Builders for repositories, projects and providers.
