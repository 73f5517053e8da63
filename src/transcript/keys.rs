//! Ids as numbers, which are the same for an id and for what an export holds in its place.

use sha2::{Digest, Sha256};

const HIDDEN: char = '#';

pub fn key(id: &str) -> u64 {
    let hidden = id.strip_prefix(HIDDEN).and_then(|digits| u64::from_str_radix(digits, 16).ok());
    hidden.unwrap_or_else(|| {
        Sha256::digest(id).iter().take(8).fold(0, |key, byte| key << 8 | u64::from(*byte))
    })
}

/// An id may come from a file's name, so exports hold none as it is.
pub fn hidden(id: &str) -> String {
    format!("{HIDDEN}{:016x}", key(id))
}
