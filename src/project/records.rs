//! `records/KIND.jsonl`: lines that are only ever added, by any process and on any git branch.

use std::collections::HashSet;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::files::replace;
use super::state::StateFolder;

const VERSION: u32 = 1;
/// Git then keeps the lines of both branches, with no conflict.
const ATTRIBUTES: &str = "*.jsonl merge=union\n";

pub struct Records {
    state: StateFolder,
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record<T> {
    version: u32,
    /// Of records with the same key, only the earliest counts.
    pub key: String,
    pub recorded_at: Timestamp,
    #[serde(flatten)]
    pub body: T,
}

pub struct Recorded<T> {
    /// The earliest first, and each key once.
    pub records: Vec<Record<T>>,
    pub unreadable_lines: Vec<usize>,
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
        Ok(self.append_new([(key.to_owned(), body)])? == 1)
    }

    /// Adds those whose keys are new, in one write, and says how many they were.
    pub fn append_new<T: Serialize>(
        &self,
        records: impl IntoIterator<Item = (String, T)>,
    ) -> Result<usize> {
        self.state.create()?;
        let attributes = self.path.with_file_name(".gitattributes");
        if !attributes.exists() {
            replace(&attributes, ATTRIBUTES)?;
        }
        let append = || -> Result<usize> {
            let mut file = File::options().read(true).append(true).create(true).open(&self.path)?;
            file.lock()?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let known = parse::<IgnoredAny>(&bytes).records;
            let mut keys: HashSet<String> = known.into_iter().map(|record| record.key).collect();
            // A crash or an editor may have left the last line open.
            let open = bytes.last().is_some_and(|last| *last != b'\n');
            let mut lines = String::from(if open { "\n" } else { "" });
            let mut added = 0;
            for (key, body) in records.into_iter().filter(|(key, _)| keys.insert(key.clone())) {
                let record = Record { version: VERSION, key, recorded_at: Timestamp::now(), body };
                lines += &(serde_json::to_string(&record)? + "\n");
                added += 1;
            }
            file.write_all(lines.as_bytes())?;
            Ok(added)
        };
        append().with_context(|| format!("can't add to {}", self.path.display()))
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<Recorded<T>> {
        let read = || -> std::io::Result<Recorded<T>> {
            let mut file = File::open(&self.path)?;
            file.lock_shared()?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok(parse(&bytes))
        };
        match read() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(parse(&[])),
            other => other.with_context(|| format!("can't read {}", self.path.display())),
        }
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Recorded<T> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let mut found = Recorded { records: Vec::new(), unreadable_lines: Vec::new() };
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        match serde_json::from_str::<Record<T>>(line) {
            Ok(record) => found.records.push(record),
            Err(_) => found.unreadable_lines.push(index + 1),
        }
    }
    // A merge leaves the lines of two branches in any order.
    found.records.sort_by_key(|record| record.recorded_at);
    let mut keys = HashSet::new();
    found.records.retain(|record| keys.insert(record.key.clone()));
    found
}
