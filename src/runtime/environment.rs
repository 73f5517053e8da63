//! What a command gets from whoever calls it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use tokio_util::sync::CancellationToken;

use crate::experiment::event::{Event, Listener};
use crate::project::state::data_folder;
use crate::provider::endpoint::Keys;
use crate::transcript::places::Places;

#[derive(Clone)]
pub struct Environment {
    pub keys: Arc<dyn Keys>,
    pub data_folder: PathBuf,
    /// Where the user's everyday transcripts are.
    pub transcripts: Places,
    pub today: Date,
    pub listener: Listener,
    /// Ctrl-C, or its like.
    pub interrupt: CancellationToken,
}

impl Environment {
    /// With no listener, and no transcripts.
    pub fn new(keys: Arc<dyn Keys>) -> Result<Self> {
        Ok(Self {
            keys,
            data_folder: data_folder()?,
            transcripts: Places::default(),
            today: TimeZone::system().to_datetime(Timestamp::now()).date(),
            listener: Arc::new(|_| {}),
            interrupt: CancellationToken::new(),
        })
    }

    pub fn emit(&self, event: Event) {
        (self.listener)(&event);
    }
}

/// Takes keys from this process's environment variables.
pub struct EnvKeys;

impl Keys for EnvKeys {
    fn get(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}
