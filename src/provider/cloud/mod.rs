//! Claude on Bedrock, Vertex and Foundry.

pub mod aws;
pub mod credentials;
mod google;
pub mod model_ids;
pub mod service;
