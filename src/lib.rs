//! Finds the cheapest way to run a coding agent that still does a project's work.

mod experiment;
mod provider;
mod system;
mod transcript;
mod trial;

/// The private layers, for this crate's own tests and benchmarks.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    pub mod experiment {
        pub use crate::experiment::*;
    }
    pub mod system {
        pub use crate::system::*;
    }
    pub mod transcript {
        pub use crate::transcript::*;
    }
    pub mod provider {
        pub use crate::provider::*;
    }
    pub mod trial {
        pub use crate::trial::*;
    }
}
