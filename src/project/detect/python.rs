//! The commands of a Python project.

use super::folder::{Detected, Folder, globs};

const REQUIREMENTS: [&str; 9] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
    "tests/requirements.txt",
];
/// Names of the extra or the group that holds what the tests need.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];
const INPUTS: &str =
    "pyproject.toml setup.py setup.cfg **/*requirements*.txt requirements/* uv.lock poetry.lock";
const PIP: &str = ".venv/bin/pip install -q";

pub fn python(folder: &Folder) -> Option<Detected> {
    let pyproject = folder.text("pyproject.toml");
    let setup_py = folder.text("setup.py");
    if pyproject.is_none() && setup_py.is_none() && !REQUIREMENTS.iter().any(|it| folder.has(it)) {
        return None;
    }
    let pyproject = pyproject.unwrap_or_default();
    let ruff = pyproject.contains("[tool.ruff") || folder.has("ruff.toml");
    let mypy = pyproject.contains("[tool.mypy") || folder.has("mypy.ini");
    let settings =
        ["setup.cfg", "tox.ini", "pytest.ini"].map(|name| folder.text(name).unwrap_or_default());
    let measures_coverage = settings.iter().chain([&pyproject]).any(|text| text.contains("--cov"));
    let tools =
        [("pytest", true), ("pytest-cov", measures_coverage), ("ruff", ruff), ("mypy", mypy)];
    let tools: Vec<&str> =
        tools.into_iter().filter_map(|(tool, used)| used.then_some(tool)).collect();
    let (toolchain, setup) = installer(folder, &pyproject, &tools.join(" "));
    // A right patch may leave a line uncovered.
    let pytest = format!(
        ".venv/bin/python -m pytest -rA{}",
        if measures_coverage { " --no-cov" } else { "" }
    );
    let compiles = setup_py.is_some_and(|text| text.contains("ext_modules"))
        || ["maturin", "scikit_build", "mesonpy"].iter().any(|backend| pyproject.contains(backend));
    Some(Detected {
        toolchain: Some(toolchain),
        setup: Some(setup),
        setup_inputs: if compiles { Vec::new() } else { globs(INPUTS) },
        lint: ruff.then(|| ".venv/bin/ruff check .".into()),
        typecheck: mypy.then(|| ".venv/bin/mypy .".into()),
        test_files: Some(format!("{pytest} {{files}}")),
        test: Some(pytest),
        ..Detected::default()
    })
}

fn installer(folder: &Folder, pyproject: &str, tools: &str) -> (&'static str, String) {
    // A sandbox has `~/tools/bin` on its PATH.
    let if_missing = |program: &str| match folder.can_run(program) {
        true => String::new(),
        false => format!("python3 -m venv ~/tools && ~/tools/bin/pip install -q {program} && "),
    };
    if folder.has("uv.lock") || pyproject.contains("[tool.uv") {
        // Old commits may be from before the project took up uv.
        let sync = "{ uv sync || { uv venv --allow-existing && uv pip install -e .; }; }";
        return ("uv", format!("{}{sync} && uv pip install {tools}", if_missing("uv")));
    } else if folder.has("poetry.lock") || pyproject.contains("[tool.poetry") {
        let install = format!(
            "python3 -m venv .venv && {{ poetry install --no-interaction || {PIP} -e .; }}"
        );
        return ("poetry", format!("{}{install} && {PIP} {tools}", if_missing("poetry")));
    }
    let table: toml::Table = pyproject.parse().unwrap_or_default();
    let for_tests = |lists: Option<&toml::Value>| {
        FOR_TESTS.into_iter().find(|name| lists.is_some_and(|it| it.get(name).is_some()))
    };
    let extra = for_tests(table.get("project").and_then(|it| it.get("optional-dependencies")));
    let files = REQUIREMENTS.into_iter().filter(|name| folder.has(name));
    let mut installs: Vec<String> = files.map(|name| format!("-r {name}")).collect();
    if folder.has("setup.py") || table.contains_key("project") || table.contains_key("build-system")
    {
        installs.push(extra.map_or("-e .".into(), |extra| format!("-e '.[{extra}]'")));
    }
    installs.push(tools.into());
    // Groups are young: pip has read them since 25.1, and old commits have none.
    let group = for_tests(table.get("dependency-groups"))
        .map(|group| format!(" && {PIP} -U pip && {{ {PIP} --group {group} || true; }}"));
    (
        "pip",
        format!(
            "python3 -m venv .venv && {PIP} {}{}",
            installs.join(" "),
            group.unwrap_or_default()
        ),
    )
}
