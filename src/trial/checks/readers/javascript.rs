//! What the readers of JavaScript's runners share.

use std::sync::LazyLock;

use regex::Regex;

use crate::experiment::test_results::{TestResults, TestStatus};
use crate::experiment::text::pattern;

static DURATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r" \((?:\d+m )?[\d.]+ ?m?s(?:, \d+ MB heap size)?\)$"));

pub type Listed = Vec<(String, TestStatus)>;

pub fn without_duration(title: &str) -> &str {
    DURATION.find(title).map_or(title, |duration| &title[..duration.start()])
}

/// The number before `word`, in a summary such as `1 failed, 4 passed`.
pub fn count_of(word: &str, summary: &str) -> usize {
    let before = summary.split_once(word).map_or("", |(before, _)| before);
    before.split_whitespace().next_back().and_then(|count| count.parse().ok()).unwrap_or(0)
}

/// Ends one run. Where the summary counts other passes than were listed, as with a quiet reporter
/// or a test that prints like one, only their number is believed.
pub fn settle(listed: &mut Listed, passes: usize, results: &mut TestResults) {
    if listed.iter().filter(|(_, status)| *status == TestStatus::Passed).count() != passes {
        listed.retain(|(_, status)| *status == TestStatus::Failed);
        results.add_unnamed_passes(passes);
    }
    listed.drain(..).for_each(|(name, status)| results.add(&name, status));
}

/// Node's own reporter names suites and tests alike.
pub fn read_node_count(lines: &[&str], results: &mut TestResults) {
    for count in lines.iter().filter_map(|line| line.strip_prefix("ℹ pass ")) {
        results.add_unnamed_passes(count.parse().unwrap_or(0));
    }
}
