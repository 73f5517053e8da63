//! The catalog, the meter and the `api` agent.
