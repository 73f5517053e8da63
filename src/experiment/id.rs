//! Identifiers, one type each.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl<T: Into<Arc<str>> + AsRef<str>> From<T> for $name {
            fn from(text: T) -> Self {
                Self(text.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

ids! {
    /// Chosen by the user, so never part of a path.
    TaskId,
    ArmId,
    PolicyId,
    AttemptId,
    BillId,
    JobId,
    /// What the meter spends from: a job or a single command.
    AccountId,
}

/// A fresh id of 80 random bits, in hexadecimal.
pub fn random_id<T: From<String>>() -> T {
    hex::encode(rand::random::<[u8; 10]>()).into()
}
