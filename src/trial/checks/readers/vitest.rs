//! The output of Vitest's verbose reporter.

use std::sync::LazyLock;

use regex::Regex;

use super::javascript::{Listed, count_of, settle};
use crate::experiment::test_results::{LOAD_ERROR, TestResults, TestStatus};
use crate::experiment::text::pattern;

static TEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ ([✓×↓□]) (.+ > .+?)(?: \d+ms)?(?: \((?:retry|repeat) x\d+\))*$"));

pub fn read(lines: &[&str], results: &mut TestResults) {
    let mut listed = Listed::new();
    for line in lines {
        if let Some(test) = TEST.captures(line) {
            let status = match &test[1] {
                "✓" => TestStatus::Passed,
                "×" => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            listed.push((test[2].into(), status));
        } else if let Some((file, _)) =
            line.strip_prefix(" FAIL  ").and_then(|it| it.split_once(" [ "))
        {
            listed.push((format!("{LOAD_ERROR}{file}"), TestStatus::Failed));
        } else if let Some(summary) = line.strip_prefix("      Tests  ") {
            settle(&mut listed, count_of(" passed", summary), results);
        }
    }
}
