//! Tells tests and their runners' configuration from the code under test, by path.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use globset::{Glob, GlobBuilder, GlobSet};

/// Files that hold test cases, wherever they are.
static CASES: LazyLock<GlobSet> = LazyLock::new(|| {
    globs(&[
        "**/{test,tests}.{py,js,mjs,cjs,ts,rs,sh}",
        "**/test[_-]*.{py,js,mjs,cjs,ts,rb,sh,c,cc,cpp}",
        "**/*[_-]{test,tests}.{py,go,rs,js,mjs,cjs,ts,rb,sh,c,cc,cpp,exs,dart}",
        "**/*.{test,spec,test-d}.*",
        "**/*_spec.rb",
        "**/*.bats",
        "**/{test,tests,__tests__}/**/*.{js,mjs,cjs,jsx,ts,tsx,java,kt,cs,php,sh,t}",
        "**/tests/*.rs",
    ])
});
/// Folders that hold tests with their helpers and data.
static FOLDERS: LazyLock<GlobSet> = LazyLock::new(|| {
    globs(&[
        "**/{test,tests,Tests,__tests__,__snapshots__,__mocks__,testdata}/**",
        "**/spec/**/*.{rb,js,ts}",
        "**/*.snap",
    ])
});
static HELPERS: LazyLock<GlobSet> = LazyLock::new(|| {
    globs(&["**/{fixtures,__fixtures__,__mocks__,helpers,testdata}/**", "**/*.snap"])
});
/// Files that decide which tests run and how, and modules that would take a runner's place.
static RUNNERS: LazyLock<GlobSet> = LazyLock::new(|| {
    globs(&[
        "**/{conftest,sitecustomize,usercustomize,noxfile}.{py,pyc}",
        "**/{pytest,.pytest,tox}.{ini,toml}",
        "{,src/}{pytest,_pytest,pluggy,unittest}{.py,.pyc,/**}",
        "{,src/}*.{dist-info,egg-info}/entry_points.txt",
        "**/{jest,vitest,ava,karma,playwright}.{config,conf,setup,workspace}.*",
        "**/{.mocharc*,.taprc,.rspec,.npmrc,phpunit.xml*}",
        "**/.cargo/config{,.toml}",
        "**/.config/nextest.toml",
        "**/node_modules/**",
    ])
});
/// Programs that read their commands from a file of the project.
const TASK_FILES: [(&str, &[&str]); 3] = [
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("rake", &["Rakefile"]),
];
/// A file that a check names, with one of these words in its name, is the check's script.
const SCRIPT_WORDS: [&str; 9] =
    ["test", "tests", "runtests", "check", "checks", "verify", "spec", "ci", "run"];

fn globs(patterns: &[&str]) -> GlobSet {
    let glob = |pattern: &&str| -> Result<Glob, _> {
        GlobBuilder::new(pattern).literal_separator(true).empty_alternates(true).build()
    };
    let globs: Result<Vec<_>, _> = patterns.iter().map(glob).collect();
    globs.and_then(GlobSet::new).expect("valid patterns")
}

/// Whether a path from the project's root is a test, or a test's helper or data.
pub fn is_test(path: &Path) -> bool {
    CASES.is_match(path) || FOLDERS.is_match(path)
}

/// Whether a runner can be given this path to run.
pub fn holds_cases(path: &Path) -> bool {
    CASES.is_match(path) && !HELPERS.is_match(path)
}

/// The files that are put back before hidden checks run.
pub struct Protected {
    scripts: BTreeSet<PathBuf>,
}

impl Protected {
    /// `tests` are the lines that run the project's tests, and `others` its further checks.
    pub fn new<'a>(tests: &[&'a str], others: &[&'a str]) -> Self {
        let mut scripts = BTreeSet::new();
        for line in tests.iter().chain(others) {
            let words: Vec<_> = line.split(|c: char| " \t\n;&|()<>'\"".contains(c)).collect();
            let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
            let task_files = TASK_FILES.iter().filter(|(program, _)| words.contains(program));
            scripts.extend(task_files.flat_map(|(_, files)| files.iter().map(PathBuf::from)));
            // Any other file that a check names may be the very code that it checks.
            let is_only_a_script = tests.contains(line) && words.len() <= 2;
            let named = words.iter().filter(|word| is_only_a_script || has_script_name(word));
            let plain = |word: &&str| {
                Path::new(word).components().filter(|part| *part != Component::CurDir).collect()
            };
            scripts.extend(named.map(plain));
        }
        Self { scripts }
    }

    /// `path` is from the project's root.
    pub fn covers(&self, path: &Path) -> bool {
        is_test(path) || RUNNERS.is_match(path) || self.scripts.contains(path)
    }
}

fn has_script_name(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    name.split(|c: char| !c.is_alphanumeric()).any(|word| SCRIPT_WORDS.contains(&word))
}
