//! Content keys.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// The SHA-256 of a value's JSON, in hexadecimal.
pub fn digest(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("our records have only string keys");
    hex::encode(Sha256::digest(json))
}
