//! Puts back the test runner's part of files that also describe the code under test.

use std::path::Path;

use serde_json::{Map, Value};
use toml::Table;

const PACKAGE_KEYS: [&str; 8] = ["scripts", "config", "jest", "mocha", "ava", "tap", "nyc", "c8"];
const PYPROJECT_KEYS: [&str; 3] = ["tool.pytest", "tool.tox", "project.entry-points.pytest11"];
const CARGO_KEYS: [&str; 7] = [
    "test",
    "dev-dependencies",
    "package.autotests",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "workspace.default-members",
];
const PYTEST_SECTION: &str = "[tool:pytest]";
/// Files that say what setup installs.
const DEPENDENCY_FILES: [&str; 12] = [
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "composer.json",
    "package.json",
    "Cargo.toml",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "go.mod",
    "Gemfile",
];

pub fn lists_dependencies(path: &Path) -> bool {
    DEPENDENCY_FILES.iter().any(|name| path.ends_with(name))
}

/// Takes a file's text and the true one, and gives the first with the runner's part of the second.
pub type Graft = fn(&str, &str) -> String;

pub fn graft_for(path: &Path) -> Option<Graft> {
    Some(match path.file_name()?.to_str()? {
        "package.json" => graft_package,
        "pyproject.toml" => |text, truth| graft_toml(text, truth, &PYPROJECT_KEYS),
        "Cargo.toml" => |text, truth| graft_toml(text, truth, &CARGO_KEYS),
        "setup.cfg" => graft_setup_cfg,
        _ => return None,
    })
}

/// The lines of a `package.json`'s test scripts.
pub fn test_scripts(package: &str) -> Vec<String> {
    let scripts = parse_package(package).and_then(|mut package| package.remove("scripts"));
    let Some(Value::Object(scripts)) = scripts else { return Vec::new() };
    let tests = scripts.iter().filter(|(name, _)| name.contains("test"));
    tests.filter_map(|(_, line)| Some(line.as_str()?.to_owned())).collect()
}

fn parse_package(text: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
}

fn graft_package(text: &str, truth: &str) -> String {
    let Some(before) = parse_package(text) else { return truth.into() };
    let mut package = before.clone();
    let truth = parse_package(truth).unwrap_or_default();
    for key in PACKAGE_KEYS {
        match truth.get(key) {
            Some(value) => package.insert(key.into(), value.clone()),
            None => package.shift_remove(key),
        };
    }
    if package == before { text.into() } else { format!("{:#}\n", Value::Object(package)) }
}

fn graft_toml(text: &str, truth: &str, keys: &[&str]) -> String {
    fn graft(table: &mut Table, truth: Option<&Table>, key: &str) {
        let (first, rest) = key.split_once('.').map_or((key, None), |(a, b)| (a, Some(b)));
        match (rest, truth.and_then(|truth| truth.get(first))) {
            (None, Some(value)) => _ = table.insert(first.into(), value.clone()),
            (None, None) => _ = table.remove(first),
            (Some(rest), truth) => {
                let was_there = table.contains_key(first);
                if let Some(inner) =
                    table.entry(first).or_insert(Table::new().into()).as_table_mut()
                {
                    graft(inner, truth.and_then(toml::Value::as_table), rest);
                    if !was_there && inner.is_empty() {
                        table.remove(first);
                    }
                }
            }
        }
    }
    let Ok(before) = text.parse::<Table>() else { return truth.into() };
    let mut table = before.clone();
    let truth = truth.parse::<Table>().ok();
    keys.iter().for_each(|key| graft(&mut table, truth.as_ref(), key));
    if table == before { text.into() } else { table.to_string() }
}

fn graft_setup_cfg(text: &str, truth: &str) -> String {
    fn split(text: &str) -> (String, String) {
        let mut inside = false;
        text.split_inclusive('\n').partition(|line| {
            inside = if line.starts_with('[') { line.starts_with(PYTEST_SECTION) } else { inside };
            inside
        })
    }
    let ((section, rest), (true_section, _)) = (split(text), split(truth));
    if section == true_section { text.into() } else { format!("{rest}\n{true_section}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graft(name: &str, text: &str, truth: &str) -> String {
        graft_for(Path::new(name)).unwrap()(text, truth)
    }

    #[test]
    fn the_runners_part_is_put_back_and_the_rest_stays() {
        let package = r#"{"main": "new.js", "scripts": {"test": "true"}, "jest": {}}"#;
        let package = graft("package.json", package, r#"{"scripts": {"test": "jest"}}"#);
        assert_eq!(
            package.replace([' ', '\n'], ""),
            r#"{"main":"new.js","scripts":{"test":"jest"}}"#
        );

        let cargo = "[dependencies]\na = '1'\n[lib]\nharness = false\nname = 'x'";
        let cargo = graft("Cargo.toml", cargo, "[dev-dependencies]\nb = '2'");
        assert_eq!(
            cargo.parse::<Table>(),
            "dependencies.a = '1'\ndev-dependencies.b = '2'\nlib.name = 'x'".parse()
        );

        let setup =
            graft("setup.cfg", "[tool:pytest]\naddopts = -k none\n[metadata]\nname = x\n", "");
        assert_eq!(setup, "[metadata]\nname = x\n\n");
    }

    #[test]
    fn a_file_with_the_true_runner_keeps_its_very_text() {
        let text = "# Ours.\n[project]\nname = 'new'\n";
        assert_eq!(graft("pyproject.toml", text, "[project]\nname = 'old'"), text);
    }
}
