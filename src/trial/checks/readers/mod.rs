//! Reads results per test from what a runner printed or wrote. A runner that did not get as far
//! as its summary is believed about its failures, and about no pass.

mod ava;
mod cargo;
mod go;
mod javascript;
mod jest;
pub mod junit;
mod mocha;
mod pytest;
mod rspec;
mod tap;
mod unittest;
mod vitest;

use crate::experiment::test_results::TestResults;

/// One command may run several runners, so every reader gets a look.
pub fn read_output(output: &str) -> TestResults {
    let plain = console::strip_ansi_codes(output);
    let lines: Vec<_> = plain.lines().map(str::trim_end).collect();
    let mut results = TestResults::default();
    for read in [cargo::read, pytest::read, unittest::read, go::read, rspec::read, tap::read] {
        read(&lines, &mut results);
    }
    for read in [jest::read, vitest::read, mocha::read, ava::read] {
        read(&lines, &mut results);
    }
    if results.is_empty() {
        javascript::read_node_count(&lines, &mut results);
    }
    results
}
