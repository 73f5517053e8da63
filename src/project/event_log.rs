//! `events/JOB.jsonl`: what happened, in order.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Serialize;

use crate::experiment::event::Event;

pub struct EventLog(File);

#[derive(Serialize)]
struct Line<'a> {
    v: u32,
    ts: Timestamp,
    #[serde(flatten)]
    event: &'a Event,
}

impl EventLog {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || -> std::io::Result<File> {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let mut file = File::options().create(true).read(true).append(true).open(path)?;
            // A full disk can leave half a line, which must not swallow the next one.
            let mut last = *b"\n";
            file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
            if last != *b"\n" {
                file.write_all(b"\n")?;
            }
            Ok(file)
        };
        open().map(Self).with_context(|| format!("can't write {}", path.display()))
    }

    /// The store is the record, so a line that can't be written stops nothing.
    pub fn append(&self, event: &Event) {
        if let Ok(line) = serde_json::to_string(&Line { v: 1, ts: Timestamp::now(), event }) {
            let _ = (&self.0).write_all((line + "\n").as_bytes());
        }
    }
}
