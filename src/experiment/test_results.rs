//! Results per test, whichever runner gave them.

use std::collections::{BTreeMap, BTreeSet};

/// Starts the name of a pass that its runner only counted.
const UNNAMED: &str = "unnamed test #";

pub fn is_unnamed(name: &str) -> bool {
    name.starts_with(UNNAMED)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestStatus {
    Passed,
    Skipped,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestResults {
    tests: BTreeMap<String, TestStatus>,
    repeats: BTreeMap<String, usize>,
    unnamed: usize,
}

impl TestResults {
    /// More unnamed passes than this are taken for a garbled count.
    const MOST_UNNAMED: usize = 1_000_000;

    /// A name that comes again is numbered.
    pub fn add(&mut self, name: &str, status: TestStatus) {
        if !self.tests.contains_key(name) {
            self.tests.insert(name.to_owned(), status);
            return;
        }
        let count = self.repeats.entry(name.to_owned()).or_insert(1);
        *count += 1;
        self.tests.insert(format!("{name} ({count})"), status);
    }

    /// Numbers the passes, so that a run with fewer of them lacks the last numbers.
    pub fn add_unnamed_passes(&mut self, count: usize) {
        let total = self.unnamed.saturating_add(count);
        if total <= Self::MOST_UNNAMED {
            let names = (self.unnamed..total).map(|index| format!("{UNNAMED}{}", index + 1));
            self.tests.extend(names.map(|name| (name, TestStatus::Passed)));
            self.unnamed = total;
        }
    }

    pub fn status(&self, name: &str) -> Option<TestStatus> {
        self.tests.get(name).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, TestStatus)> {
        self.tests.iter().map(|(name, status)| (name.as_str(), *status))
    }

    pub fn with(&self, status: TestStatus) -> BTreeSet<String> {
        self.iter().filter(|test| test.1 == status).map(|(name, _)| name.to_owned()).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    pub fn any_passed(&self) -> bool {
        self.tests.values().any(|status| *status == TestStatus::Passed)
    }
}

impl<'a> FromIterator<(&'a str, TestStatus)> for TestResults {
    fn from_iter<I: IntoIterator<Item = (&'a str, TestStatus)>>(tests: I) -> Self {
        let mut results = Self::default();
        tests.into_iter().for_each(|(name, status)| results.add(name, status));
        results
    }
}

/// One run of a command that may run tests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestRun {
    pub exit_zero: bool,
    pub tests: TestResults,
}

impl TestRun {
    /// Where results per test are expected, exit 0 with no test run is no pass.
    pub fn passed(&self, expects_results: bool) -> bool {
        self.exit_zero && (!expects_results || self.tests.any_passed())
    }
}
