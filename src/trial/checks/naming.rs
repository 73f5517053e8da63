//! Asks test runners to name every test, and to go on after a failure.

use std::path::Path;

use anyhow::Result;

use crate::system::files::Folder;
use crate::system::process::Launch;
use crate::trial::sandbox::shell::Shell;

const NODE_SCRIPT: &str = "loopgauge-name-tests.cjs";

/// `has_report` says that the results come from a file, whose reporter must stay as it is.
pub fn naming_tests(shell: &Shell, line: &str, has_report: bool) -> Result<Launch> {
    let mut launch = shell.command(&with_flags(line));
    let mut add = |name: &str, flags: &str| launch.env.entry(name.into()).or_default().push(flags);
    add("PYTEST_ADDOPTS", " -rfEp --maxfail=0 --continue-on-collection-errors");
    add("GOFLAGS", " -v");
    if !has_report && shell.layout.project().join("package.json").exists() {
        let temp = Folder(shell.layout.temp());
        temp.write(Path::new(NODE_SCRIPT), include_bytes!("name_tests.cjs"), false)?;
        add("NODE_OPTIONS", &format!(" --require \"{}\"", temp.0.join(NODE_SCRIPT).display()));
    }
    Ok(launch)
}

/// For the runners that no variable reaches.
fn with_flags(line: &str) -> String {
    let discover = "-m unittest discover";
    let unittest = if line.contains(discover) { discover } else { "-m unittest" };
    let mut line = line.replace(unittest, &format!("{unittest} -v"));
    for quiet in ["cargo test -q", "cargo test --quiet"] {
        line = line.replace(quiet, "cargo test");
    }
    if !line.contains("fail-fast") {
        for runner in ["cargo test", "cargo nextest run"] {
            line = line.replace(runner, &format!("{runner} --no-fail-fast"));
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gets_each_flag_once() {
        assert_eq!(with_flags("cargo test -q -p a"), "cargo test --no-fail-fast -p a");
        assert_eq!(with_flags("cargo test --no-fail-fast"), "cargo test --no-fail-fast");
        assert_eq!(with_flags("python -m unittest discover t"), "python -m unittest discover -v t");
    }
}
