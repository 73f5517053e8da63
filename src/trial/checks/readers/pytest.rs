//! The short summary of pytest.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::experiment::test_results::{LOAD_ERROR, TestResults, TestStatus};
use crate::experiment::text::pattern;

static TOTALS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:=+ )?((?:\d+ [a-z ]+, )*\d+ [a-z ]+) in [\d.]+ ?s"));

pub fn read(lines: &[&str], results: &mut TestResults) {
    let mut listed: Option<BTreeMap<String, TestStatus>> = None;
    for line in lines {
        if line.starts_with('=') && line.contains(" short test summary info ") {
            listed = Some(BTreeMap::new());
        } else if let Some(totals) = TOTALS.captures(line) {
            let tests = listed.take().unwrap_or_default();
            tests.iter().for_each(|(name, status)| results.add(name, *status));
            if !tests.values().any(|status| *status == TestStatus::Passed) {
                let passed = totals[1].split(", ").find_map(|it| it.strip_suffix(" passed"));
                results.add_unnamed_passes(passed.and_then(|it| it.parse().ok()).unwrap_or(0));
            }
        } else if let Some(tests) = &mut listed {
            match line.split_once(' ') {
                // A test that passes and then fails in its teardown is listed twice.
                Some(("PASSED", id)) => _ = tests.entry(id.into()).or_insert(TestStatus::Passed),
                Some(("FAILED" | "ERROR", rest)) => {
                    _ = tests.insert(failed_id(rest), TestStatus::Failed)
                }
                _ => {}
            }
        }
    }
}

/// From `id - message`. The id's parameters may hold that dash too.
fn failed_id(rest: &str) -> String {
    let is_whole = |id: &&str| !id.contains('[') || id.ends_with(']');
    let id = rest.match_indices(" - ").map(|(at, _)| &rest[..at]).find(is_whole).unwrap_or(rest);
    if id.contains("::") { id.to_owned() } else { format!("{LOAD_ERROR}{id}") }
}
