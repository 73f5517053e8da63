//! The note that an attempt leaves for whoever goes on from it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::experiment::declarations::declared_name;
use crate::experiment::patch::{FileChange, FileDiff, Patch};

const SCHEMA: &str = "loopgauge.handoff.v1";
const SETTINGS_ENDINGS: [&str; 9] = [
    ".toml",
    ".yaml",
    ".yml",
    ".ini",
    ".cfg",
    ".conf",
    ".properties",
    "package.json",
    "config.json",
];
const DATA_ENDINGS: [&str; 8] =
    [".sql", ".csv", ".tsv", ".jsonl", ".proto", ".graphql", ".prisma", ".schema.json"];

/// What an attempt changed and how to verify it, from its patch, the visible checks and the
/// agent's final message. What none of them tells is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Handoff {
    pub schema: String,
    /// The first paragraph of the agent's final message.
    pub summary: Option<String>,
    pub changed_files: Vec<ChangedFile>,
    /// The added lines that declare something public.
    pub public_interfaces: Vec<Interface>,
    /// The names that added lines declare.
    pub identifiers: BTreeSet<String>,
    /// What the final message lists under a heading about conventions.
    pub conventions: Option<Vec<String>>,
    /// The changed files that hold data or its schema.
    pub data_records: Vec<String>,
    /// The project's visible checks, in the order to run them.
    pub verification: Vec<VerificationStep>,
    /// The changed configuration files.
    pub changed_settings: Vec<String>,
    /// What the final message lists as remaining.
    pub unfinished_work: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangedFile {
    /// From the top of the repository.
    pub path: String,
    pub change: FileChange,
    pub lines_added: usize,
    pub lines_removed: usize,
    /// The line of the final message that names the file.
    pub purpose: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Interface {
    pub path: String,
    pub declaration: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VerificationStep {
    pub command: String,
    /// Null if it was not run.
    pub passed: Option<bool>,
}

impl Handoff {
    pub fn new(patch: &Patch, verification: Vec<VerificationStep>, message: Option<&str>) -> Self {
        let files = patch.files();
        let message = message.unwrap_or_default().replace('\r', "");
        let ending_in = |endings: &[&str]| {
            let paths = files.iter().map(|file| file.path.clone());
            paths.filter(|path| endings.iter().any(|ending| path.ends_with(ending))).collect()
        };
        let declared = || files.iter().flat_map(declarations);
        Self {
            schema: SCHEMA.into(),
            summary: (message.split("\n\n").map(str::trim))
                .find(|text| !text.is_empty() && !text.lines().all(|line| line.starts_with('#')))
                .map(Into::into),
            changed_files: files.iter().map(|file| changed_file(file, &message)).collect(),
            public_interfaces: declared()
                .filter(|(path, line, name)| is_public(path, line, name))
                .map(|(path, line, _)| Interface {
                    path: path.into(),
                    declaration: line.trim().trim_end_matches([' ', '{', ':']).into(),
                })
                .collect(),
            identifiers: declared().map(|(.., name)| name.into()).collect(),
            conventions: listed_under(&message, &["convention"]),
            data_records: ending_in(&DATA_ENDINGS),
            verification,
            changed_settings: ending_in(&SETTINGS_ENDINGS),
            unfinished_work: listed_under(
                &message,
                &["unfinished", "remaining", "todo", "next steps"],
            ),
        }
    }
}

fn changed_file(file: &FileDiff, message: &str) -> ChangedFile {
    let name = file.path.rsplit('/').next().unwrap_or(&file.path);
    let naming = |name: &str| message.lines().find(|line| line.contains(name));
    ChangedFile {
        path: file.path.clone(),
        change: file.change,
        lines_added: file.added.len(),
        lines_removed: file.removed.len(),
        purpose: naming(&file.path).or_else(|| naming(name)).map(without_bullet),
    }
}

/// Each as its file, its line and its name.
fn declarations<'a>(file: &'a FileDiff) -> impl Iterator<Item = (&'a str, &'a str, &'a str)> {
    file.added
        .iter()
        .filter_map(move |&line| Some((file.path.as_str(), line, declared_name(line)?)))
}

fn is_public(path: &str, line: &str, name: &str) -> bool {
    match path.rsplit('.').next() {
        Some("py") => !name.starts_with('_') && !name.starts_with("test"),
        Some("go") => name.starts_with(char::is_uppercase) && !name.starts_with("Test"),
        _ => ["pub ", "export ", "public "].iter().any(|word| line.trim_start().starts_with(word)),
    }
}

/// The items that follow a short heading with one of `words` in it.
fn listed_under(message: &str, words: &[&str]) -> Option<Vec<String>> {
    let is_item = |line: &&str| ["- ", "* "].iter().any(|it| line.trim_start().starts_with(it));
    let is_heading = |line: &&str| {
        !is_item(line) && line.len() < 40 && words.iter().any(|it| line.to_lowercase().contains(it))
    };
    let after = message.lines().skip_while(|line| !is_heading(line)).skip(1);
    let items = after.skip_while(|line| line.trim().is_empty()).take_while(is_item);
    Some(items.map(without_bullet).collect::<Vec<_>>()).filter(|items| !items.is_empty())
}

fn without_bullet(line: &str) -> String {
    let line = line.trim();
    line.strip_prefix("- ").or(line.strip_prefix("* ")).unwrap_or(line).to_owned()
}
