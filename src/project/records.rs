//! `records/KIND.jsonl`: lines that are only ever added, by any process and on any git branch.

use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::files::replace;
use super::state::StateFolder;

/// Git then keeps the lines of both branches, with no conflict.
const ATTRIBUTES: &str = "*.jsonl merge=union\n";

pub struct Records {
    state: StateFolder,
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<T> {
    version: u32,
    /// Of records with the same key, only the earliest counts.
    key: String,
    recorded_at: Timestamp,
    #[serde(flatten)]
    body: T,
}

impl Records {
    pub fn of(state: &StateFolder, kind: &str) -> Self {
        let path = state.path().join("records").join(format!("{kind}.jsonl"));
        Self { state: state.clone(), path }
    }

    pub fn path(&self) -> &PathBuf {
        &self.path
    }

    /// False, and nothing is added, if a record has this key. A random key always adds.
    pub fn append_once(&self, key: &str, body: &impl Serialize) -> Result<bool> {
        self.state.create()?;
        let attributes = self.path.with_file_name(".gitattributes");
        if !attributes.exists() {
            replace(&attributes, ATTRIBUTES)?;
        }
        let append = || -> Result<bool> {
            let mut file = File::options().read(true).append(true).create(true).open(&self.path)?;
            file.lock()?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            if has_key(&bytes, key) {
                return Ok(false);
            }
            // A crash or an editor may have left the last line open.
            let lead = if bytes.last().is_some_and(|last| *last != b'\n') { "\n" } else { "" };
            let record =
                Record { version: 1, key: key.into(), recorded_at: Timestamp::now(), body };
            file.write_all(format!("{lead}{}\n", serde_json::to_string(&record)?).as_bytes())?;
            Ok(true)
        };
        append().with_context(|| format!("can't add to {}", self.path.display()))
    }
}

fn has_key(bytes: &[u8], key: &str) -> bool {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let mut records = text.lines().flat_map(serde_json::from_str::<Record<IgnoredAny>>);
    records.any(|record| record.key == key)
}
