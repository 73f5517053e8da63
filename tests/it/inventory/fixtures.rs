//! Context files and records, in a few words.

use serde_json::{Value, json};

use crate::support::project::Project;
use crate::support::repo::Repo;

pub const HISTORY: &str = ".loopgauge/records/history.jsonl";

pub fn with(files: &[(&str, &str)]) -> Project {
    Project::bare(Repo::with(files))
}

pub fn tokens(text: &str) -> u64 {
    tiktoken::get_encoding("o200k_base").unwrap().count(text) as u64
}

/// Distinct words, which no other stem shares.
pub fn words(stem: &str, count: usize) -> String {
    (0..count).map(|number| format!("{stem}{number} ")).collect()
}

/// A text of exactly so many tokens, with no shingle in it.
pub fn filler(count: u64) -> String {
    let text = format!("```\n{}", " a".repeat(count as usize - tokens("```\n") as usize));
    assert_eq!(tokens(&text), count);
    text
}

pub fn skill(name: &str, description: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\n{body}")
}

/// One field of each item of a list.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[field]).collect()
}

pub fn says(list: &Value, words: &str) -> bool {
    list.as_array().unwrap().iter().any(|item| item.as_str().unwrap().contains(words))
}

/// Writes a usage record for each first day, last day and number of runs.
pub fn record_usage(project: &Project, windows: &[(&str, &str, u64)], fired: &[&str]) {
    let call =
        |name| json!({"kind": "skill", "name": name, "count": 1, "runs": 1, "workflows": []});
    let line = |(week, (since, until, runs)): (usize, &(&str, &str, u64))| {
        let tokens = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0});
        let record = json!({
            "version": 1, "key": format!("{week}/ci"), "recordedAt": format!("{until}T12:00:00Z"),
            "week": week.to_string(), "source": "traces", "scope": "ci", "runs": runs,
            "window": {"since": since, "until": until},
            "totals": {"calls": 0, "tokens": tokens, "costUsd": 0, "costComplete": true},
            "invocations": fired.iter().map(call).collect::<Vec<_>>(),
        });
        format!("{record}\n")
    };
    let lines: String = windows.iter().enumerate().map(line).collect();
    project.repo.write(".loopgauge/records/usage.jsonl", lines);
}

/// Just enough: 60 days and 5 runs.
pub const ENOUGH: [(&str, &str, u64); 2] =
    [("2026-01-01", "2026-01-07", 2), ("2026-02-23", "2026-03-01", 3)];
