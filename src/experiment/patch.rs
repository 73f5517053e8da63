//! What an agent changed.

use serde::{Deserialize, Serialize};

/// A diff that `git apply` takes at the repository's root. It is always text: a file that is not
/// UTF-8 appears as a binary hunk.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Patch(pub String);

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
