//! A prompt, the commit it starts from, and how to grade it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::id::TaskId;
use super::patch::Patch;

/// Self-contained: commits are full hashes and files are held by content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: TaskId,
    pub prompt: String,
    pub base: String,
    /// The commit that solved it, whose tests become hidden tests.
    pub reference: Option<String>,
    /// Laid over the tree for grading.
    pub hidden_files: Vec<HiddenFile>,
    /// Run only for grading. Exit 0 means done.
    pub check: Option<String>,
    pub class: String,
    /// Stands in for the requirements when nothing measures them.
    pub requirement_score: f64,
    /// What similarity is measured against, instead of the teacher's patch.
    pub baseline_patch: Option<Patch>,
    /// Mining doubts that its prompt says enough.
    #[serde(default)]
    pub flagged: bool,
}

impl Task {
    /// A task that only the visible checks grade.
    pub fn new(id: impl Into<TaskId>, prompt: &str, base: &str) -> Self {
        Self {
            id: id.into(),
            prompt: prompt.to_owned(),
            base: base.to_owned(),
            reference: None,
            hidden_files: Vec::new(),
            check: None,
            class: String::new(),
            requirement_score: 1.0,
            baseline_patch: None,
            flagged: false,
        }
    }

    pub fn has_hidden_checks(&self) -> bool {
        self.reference.is_some() || self.check.is_some() || !self.hidden_files.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HiddenFile {
    /// From the project's root, with `/`.
    pub path: String,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub content: Vec<u8>,
    pub executable: bool,
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)
}
