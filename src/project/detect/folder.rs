//! What each toolchain's detection looks at, and what it finds.

use std::path::Path;
use std::process::Command;

use serde::Serialize;

use crate::experiment::text::lossy;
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

    /// It has had `--python` since 22.3, and some systems' Python has no pip. Asked apart from the
    /// project, whose own files must not run.
    pub fn pip_can_install_elsewhere(&self) -> bool {
        let help = Command::new("python3").args(["-I", "-m", "pip", "--help"]).output();
        help.is_ok_and(|help| lossy(&help.stdout).contains("--python "))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        read_text(&self.0.join(name)).ok()
    }
}

pub fn globs(words: &str) -> Vec<String> {
    words.split(' ').map(String::from).collect()
}
