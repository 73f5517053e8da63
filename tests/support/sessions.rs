//! Synthetic session files, as Claude Code, Codex and pi write them.

#![allow(dead_code, reason = "each program that includes it uses a part")]

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

pub const OPUS: &str = "claude-opus-4-8";

pub fn write_lines(path: &Path, rows: &[Value]) -> PathBuf {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, rows.iter().map(|row| format!("{row}\n")).collect::<String>()).unwrap();
    path.to_owned()
}

/// Seconds after noon on 2026-09-01, in UTC.
pub fn at(seconds: i64) -> String {
    jiff::Timestamp::from_second(1_788_264_000 + seconds).unwrap().to_string()
}

/// One agent's rows in Claude Code's form, a second apart, each the parent of the next.
#[derive(Clone)]
pub struct Claude {
    pub rows: Vec<Value>,
    /// What every further row has.
    pub common: Value,
    name: String,
    clock: i64,
}

impl Claude {
    pub fn new(name: &str) -> Self {
        let common =
            json!({"parentUuid": null, "isSidechain": false, "cwd": "/gone/app", "sessionId": "s"});
        Self { rows: Vec::new(), common, name: name.into(), clock: 0 }
    }

    pub fn with(mut self, field: &str, value: Value) -> Self {
        self.common[field] = value;
        self
    }

    pub fn wait(mut self, seconds: i64) -> Self {
        self.clock += seconds;
        self
    }

    pub fn row(mut self, kind: &str, message: Value) -> Self {
        let (mut row, uuid) =
            (self.common.clone(), json!(format!("{}-{}", self.name, self.rows.len())));
        (row["type"], row["message"], row["uuid"]) = (json!(kind), message, uuid.clone());
        row["timestamp"] = json!(at(self.clock));
        self.rows.push(row);
        self.with("parentUuid", uuid).wait(1)
    }

    /// Changes the last row.
    pub fn set(mut self, path: &str, value: Value) -> Self {
        *path.split('.').fold(self.rows.last_mut().unwrap(), |row, name| &mut row[name]) = value;
        self
    }

    pub fn user(self, text: &str) -> Self {
        self.row("user", json!({"role": "user", "content": text}))
    }

    /// `counts` are the input, the output, cache reads and cache writes.
    pub fn reply(self, id: &str, block: Value, counts: [u64; 4]) -> Self {
        let usage = json!({"input_tokens": counts[0], "output_tokens": counts[1],
            "cache_read_input_tokens": counts[2], "cache_creation_input_tokens": counts[3]});
        self.row("assistant", json!({"id": id, "role": "assistant", "model": OPUS, "content": [block], "usage": usage}))
    }

    pub fn says(self, id: &str, counts: [u64; 4]) -> Self {
        self.reply(id, json!({"type": "text", "text": "Done."}), counts)
    }

    pub fn calls(self, id: &str, tool: &str, input: Value, counts: [u64; 4]) -> Self {
        self.reply(id, json!({"type": "tool_use", "id": id, "name": tool, "input": input}), counts)
    }

    pub fn result(self, id: &str, text: &str) -> Self {
        let block = json!({"tool_use_id": id, "type": "tool_result", "content": text});
        self.row("user", json!({"role": "user", "content": [block]}))
    }

    pub fn write(&self, path: PathBuf) -> PathBuf {
        write_lines(&path, &self.rows)
    }
}

/// A rollout's first lines. `meta` adds to its `session_meta`.
pub fn rollout(id: &str, second: i64, mut meta: Value) -> Vec<Value> {
    (meta["id"], meta["cwd"]) = (json!(id), json!("/gone/app"));
    vec![
        json!({"timestamp": at(second), "type": "session_meta", "payload": meta}),
        json!({"timestamp": at(second), "type": "turn_context", "payload": {"model": "gpt-5.5"}}),
    ]
}

pub fn token_count(second: i64, total: Value, last: Value) -> Value {
    let info = json!({"total_token_usage": total, "last_token_usage": last});
    json!({"timestamp": at(second), "type": "event_msg", "payload": {"type": "token_count", "info": info}})
}

/// Input, output, cache reads and cache writes.
pub fn counts(tokens: &Value) -> [u64; 4] {
    ["input", "output", "cacheRead", "cacheWrite"].map(|name| tokens[name].as_u64().unwrap())
}

pub fn category<'a>(ledger: &'a Value, name: &str) -> &'a Value {
    let mut rows = ledger["categories"].as_array().unwrap().iter();
    rows.find(|row| row["category"] == name).unwrap_or(&Value::Null)
}

/// Panics unless the billed categories add up to these tokens.
pub fn assert_adds_up(ledger: &Value, tokens: &Value) {
    let rows = ledger["categories"].as_array().unwrap();
    let sums =
        [0, 1, 2, 3].map(|kind| rows.iter().map(|row| counts(&row["tokens"])[kind]).sum::<u64>());
    assert_eq!(sums, counts(tokens));
}
