//! What it takes to undo an adoption. It holds no copy of the file, which may have a key in it.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::edit::{Format, Splice, value_at};
use super::policy::Setting;
use crate::experiment::digest::digest;
use crate::experiment::id::{JobId, PolicyId};
use crate::experiment::problem::Problem;
use crate::project::files::{read_text, replace};
use crate::project::state::StateFolder;

const FILE: &str = "adopted.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Undo {
    pub policy: PolicyId,
    pub job_id: JobId,
    /// From the project's root.
    pub file: String,
    pub made_file: bool,
    pub made_folder: bool,
    pub edits: Edits,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Edits {
    /// Of the file as it was left.
    digest: String,
    keys: Vec<ChangedKey>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChangedKey {
    key: Vec<String>,
    before: Option<Value>,
    after: Value,
    /// How many of the key's parts the file had before.
    parts_before: usize,
    back: Splice,
}

impl Edits {
    /// Sets each key that differs. The error is the key that could not be set.
    pub fn make(format: Format, text: &mut String, settings: &[Setting]) -> Result<Self, String> {
        let old = format.parse(text)?;
        let mut keys = Vec::new();
        for (key, after) in settings.iter().filter(|(key, it)| value_at(&old, key) != Some(it)) {
            let has = |parts: &usize| value_at(&old, &key[..*parts]).is_some();
            keys.push(ChangedKey {
                key: key.clone(),
                before: value_at(&old, key).cloned(),
                after: after.clone(),
                parts_before: (1..=key.len()).take_while(has).count(),
                back: format.edit(text, key, Some(after)).ok_or_else(|| key.join("."))?,
            });
        }
        Ok(Self { digest: digest(text), keys })
    }

    /// Returns the keys that it leaves, since someone has changed them.
    pub fn take_back(&self, format: Format, text: &mut String) -> Result<Vec<String>, String> {
        let is_untouched = digest(text) == self.digest;
        let mut left = Vec::new();
        for ChangedKey { key, before, after, parts_before, back } in self.keys.iter().rev() {
            if is_untouched {
                back.apply(text).ok_or_else(|| key.join("."))?;
                continue;
            }
            let now = format.parse(text)?;
            if value_at(&now, key) == Some(after) {
                format.edit(text, key, before.as_ref()).ok_or_else(|| key.join("."))?;
            } else if value_at(&now, key) != before.as_ref() {
                left.push(key.join("."));
            }
            for parent in (parts_before + 1..key.len()).rev().map(|parts| &key[..parts]) {
                if value_at(&format.parse(text)?, parent) == Some(&json!({})) {
                    format.edit(text, parent, None);
                }
            }
        }
        Ok(left)
    }
}

/// The latest last. Git ignores the file, since it fits only this checkout.
pub fn stored(state: &StateFolder) -> Result<Vec<Undo>> {
    let path = state.path().join(FILE);
    if !path.exists() {
        return Ok(Vec::new());
    }
    let broken = |error| {
        Problem::input(format!("{} can't be read: {error}", path.display()))
            .help("delete it, and undo earlier adoptions with git")
    };
    Ok(serde_json::from_str(&read_text(&path)?).map_err(broken)?)
}

pub fn store(state: &StateFolder, undos: &[Undo]) -> Result<()> {
    replace(&state.path().join(FILE), serde_json::to_vec(undos)?)
}
