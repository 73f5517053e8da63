//! The closing counts of Jest, Vitest, Mocha, AVA and Node's own reporter.

use std::sync::LazyLock;

use regex::Regex;

use crate::experiment::test_results::TestResults;
use crate::experiment::text::pattern;

static PASSED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s*(?:Tests:?\s.*?\b(\d+) passed|(\d+) passing \(|(\d+) tests? passed$|ℹ pass (\d+)$)",
    )
});

pub fn read(lines: &[&str], results: &mut TestResults) {
    for row in lines.iter().filter_map(|line| PASSED.captures(line)) {
        let count = row.iter().skip(1).flatten().find_map(|count| count.as_str().parse().ok());
        results.add_unnamed_passes(count.unwrap_or(0));
    }
}
