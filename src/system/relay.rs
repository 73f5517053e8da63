//! The threads that carry requests and replies between agents and their provider.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// Apart from the caller's runtime, where workers block on the store, on files and on `fork`: a
/// stream that waited for them would count against its agent's time. Nothing here may block.
pub static RELAY: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread().thread_name("relay").enable_all().build().expect("threads start")
});
