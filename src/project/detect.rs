//! Which commands a project's files suggest.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files::read_text;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Detected {
    pub toolchain: Option<&'static str>,
    pub setup: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    pub lint: Option<String>,
    pub typecheck: Option<String>,
    pub test_files: Option<String>,
}

/// Of several toolchains, the first that can run tests.
pub fn detect(root: &Path) -> Detected {
    let folder = Folder(root);
    let found: Vec<Detected> =
        [cargo, go, python, node, make].iter().filter_map(|detect| detect(&folder)).collect();
    found
        .iter()
        .find(|detected| detected.test.is_some())
        .or(found.first())
        .cloned()
        .unwrap_or_default()
}

struct Folder<'a>(&'a Path);

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn text(&self, name: &str) -> Option<String> {
        read_text(&self.0.join(name)).ok()
    }
}

fn cargo(folder: &Folder) -> Option<Detected> {
    let workspace =
        if folder.text("Cargo.toml")?.contains("[workspace") { " --workspace" } else { "" };
    Some(Detected {
        toolchain: Some("cargo"),
        setup: Some("cargo fetch".into()),
        build: Some(format!("cargo build{workspace}")),
        test: Some(format!("cargo test{workspace} --no-fail-fast")),
        lint: Some(format!("cargo clippy{workspace}")),
        ..Detected::default()
    })
}

fn go(folder: &Folder) -> Option<Detected> {
    folder.has("go.mod").then(|| Detected {
        toolchain: Some("go"),
        setup: Some("go mod download".into()),
        build: Some("go build ./...".into()),
        test: Some("go test -v ./...".into()),
        lint: Some("go vet ./...".into()),
        ..Detected::default()
    })
}

fn node(folder: &Folder) -> Option<Detected> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Package {
        scripts: std::collections::BTreeMap<String, String>,
        package_manager: String,
    }
    let package: Package = serde_json::from_str(&folder.text("package.json")?).unwrap_or_default();
    let uses = |manager: &str, lock_file: &str| {
        folder.has(lock_file) || package.package_manager.starts_with(manager)
    };
    let (manager, setup) = if uses("pnpm", "pnpm-lock.yaml") {
        (
            "pnpm",
            if folder.has("pnpm-lock.yaml") {
                "pnpm install --frozen-lockfile"
            } else {
                "pnpm install"
            },
        )
    } else if uses("yarn", "yarn.lock") {
        (
            "yarn",
            if folder.has(".yarnrc.yml") {
                "yarn install --immutable"
            } else {
                "yarn install --frozen-lockfile"
            },
        )
    } else {
        (
            "npm",
            if folder.has("package-lock.json") {
                "npm ci"
            } else {
                "npm install --no-package-lock"
            },
        )
    };
    let script = |names: &[&str]| {
        // `npm init` writes a test script that only fails.
        let real = |name: &&&str| {
            package.scripts.get(**name).is_some_and(|script| !script.contains("no test specified"))
        };
        names.iter().find(real).map(|name| {
            if *name == "test" {
                format!("{manager} test")
            } else {
                format!("{manager} run {name}")
            }
        })
    };
    Some(Detected {
        toolchain: Some(manager),
        setup: Some(setup.into()),
        build: script(&["build"]),
        test: script(&["test"]),
        lint: script(&["lint"]),
        typecheck: script(&["typecheck", "type-check", "check-types"]),
        test_files: None,
    })
}

fn python(folder: &Folder) -> Option<Detected> {
    let pyproject = folder.text("pyproject.toml");
    let is_package = folder.has("setup.py")
        || pyproject
            .as_ref()
            .is_some_and(|text| text.contains("[project]") || text.contains("[build-system]"));
    let requirements = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"]
        .into_iter()
        .filter(|name| folder.has(name));
    let mut installs: Vec<String> = requirements.map(|name| format!("-r {name}")).collect();
    if !is_package && installs.is_empty() && pyproject.is_none() {
        return None;
    }
    let pyproject = pyproject.unwrap_or_default();
    let ruff = pyproject.contains("[tool.ruff") || folder.has("ruff.toml");
    let mypy = pyproject.contains("[tool.mypy") || folder.has("mypy.ini");
    let tools = [("pytest", true), ("ruff", ruff), ("mypy", mypy)]
        .into_iter()
        .filter_map(|(tool, used)| used.then_some(tool));
    let tools = tools.collect::<Vec<_>>().join(" ");
    let (toolchain, setup) = if folder.has("uv.lock") || pyproject.contains("[tool.uv") {
        ("uv", format!("uv sync && uv pip install {tools}"))
    } else {
        installs.extend(is_package.then(|| format!("-e {}", with_test_extra(&pyproject))));
        (
            "pip",
            format!(
                "python3 -m venv .venv && .venv/bin/pip install -q {} {tools}",
                installs.join(" ")
            ),
        )
    };
    Some(Detected {
        toolchain: Some(toolchain),
        setup: Some(setup),
        build: None,
        test: Some(".venv/bin/python -m pytest -rA".into()),
        lint: ruff.then(|| ".venv/bin/ruff check .".into()),
        typecheck: mypy.then(|| ".venv/bin/mypy .".into()),
        test_files: Some(".venv/bin/python -m pytest -rA {files}".into()),
    })
}

/// The project, with the extra that holds what its tests need.
fn with_test_extra(pyproject: &str) -> String {
    let table: toml::Table = pyproject.parse().unwrap_or_default();
    let extras = table.get("project").and_then(|project| project.get("optional-dependencies"));
    let extra = ["test", "tests", "testing", "dev"]
        .into_iter()
        .find(|name| extras.is_some_and(|extras| extras.get(name).is_some()));
    extra.map_or(".".into(), |extra| format!("'.[{extra}]'"))
}

fn make(folder: &Folder) -> Option<Detected> {
    let makefile =
        ["GNUmakefile", "Makefile", "makefile"].into_iter().find_map(|name| folder.text(name))?;
    let rules = || {
        makefile
            .lines()
            .filter(|line| !line.starts_with(['\t', '#']))
            .filter_map(|line| line.split_once(':'))
    };
    let has = |target: &str| {
        rules().any(|(targets, rest)| {
            !rest.starts_with('=') && targets.split_whitespace().any(|name| name == target)
        })
    };
    let target =
        |names: &[&str]| names.iter().find(|name| has(name)).map(|name| format!("make {name}"));
    Some(Detected {
        toolchain: Some("make"),
        setup: target(&["setup", "deps"]),
        build: target(&["build", "all"]),
        test: target(&["test", "check"]),
        lint: target(&["lint"]),
        typecheck: target(&["typecheck"]),
        test_files: None,
    })
}
