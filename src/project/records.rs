//! `records/KIND.jsonl`: lines that are only ever added, by any process and on any git branch.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::files::replace;
use super::state::StateFolder;

/// Git then keeps the lines of both branches, with no conflict.
const ATTRIBUTES: &str = "*.jsonl merge=union\n";

pub struct Records {
    state: StateFolder,
    path: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record<T> {
    pub version: u32,
    /// Of records with the same key, only the earliest counts.
    pub key: String,
    pub recorded_at: Timestamp,
    #[serde(flatten)]
    pub body: T,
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
            if parse::<IgnoredAny>(&bytes).0.iter().any(|record| record.key == key) {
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

    /// The records from oldest to newest, and the number of lines that are none.
    pub fn read<T: DeserializeOwned>(&self) -> Result<(Vec<Record<T>>, usize)> {
        match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok((Vec::new(), 0)),
            read => {
                Ok(parse(&read.with_context(|| format!("can't read {}", self.path.display()))?))
            }
        }
    }
}

/// A merge leaves lines in any order, and may leave one key twice.
fn parse<T: DeserializeOwned>(bytes: &[u8]) -> (Vec<Record<T>>, usize) {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    let mut records: Vec<Record<T>> = lines().flat_map(serde_json::from_str).collect();
    let (skipped, mut keys) = (lines().count() - records.len(), HashSet::new());
    records.sort_by_key(|record| record.recorded_at);
    records.retain(|record| keys.insert(record.key.clone()));
    (records, skipped)
}
