//! Reads results per test from what a runner printed or wrote. A runner that did not get as far
//! as its summary is believed about its failures, and about no pass.

mod cargo;
mod go;
pub mod junit;
mod pytest;
mod summaries;
mod tap;
mod unittest;

use crate::experiment::test_results::TestResults;

/// One command may run several runners, so every reader gets a look.
pub fn read_output(output: &str) -> TestResults {
    let plain = console::strip_ansi_codes(output);
    let lines: Vec<_> = plain.lines().map(str::trim_end).collect();
    let mut results = TestResults::default();
    for read in [cargo::read, pytest::read, unittest::read, go::read, tap::read] {
        read(&lines, &mut results);
    }
    if results.is_empty() {
        summaries::read(&lines, &mut results);
    }
    results
}
