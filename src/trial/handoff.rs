//! The note that an attempt leaves for whoever goes on from it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Handoff {}
