//! What each toolchain's detection looks at, and what it finds.

use std::path::Path;

use serde::Serialize;

use crate::project::files::read_text;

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
    pub test_report: Option<String>,
    pub setup_inputs: Vec<String>,
}

pub struct Folder<'a>(pub &'a Path);

impl Folder<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    pub fn can_run(&self, program: &str) -> bool {
        which::which(program).is_ok()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        read_text(&self.0.join(name)).ok()
    }
}

pub fn globs(words: &str) -> Vec<String> {
    words.split(' ').map(String::from).collect()
}
