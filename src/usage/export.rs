//! `usage --export`: a person's calls, for adding up a team's.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::sources::WorkingFolder;
use super::spending::Period;
use crate::experiment::problem::Problem;
use crate::project::files::write_output;
use crate::system::git::user_email;
use crate::transcript::call_log::{CallLog, export_header};
use crate::transcript::header::{TranscriptFile, TranscriptFormat};
use crate::transcript::neutral::Transcript;

#[derive(Clone, Debug, Serialize)]
pub struct Exported {
    pub path: PathBuf,
    /// Without one, readers take the file's name.
    pub user: Option<String>,
    pub sessions: usize,
}

/// An email address where there is one, since telemetry names people so.
pub fn local_user(around: &WorkingFolder) -> Option<String> {
    let login = || std::env::var("USER").ok().filter(|name| !name.is_empty());
    user_email(&around.repository.top).or_else(login)
}

/// `None` for a session that paid for no call in the period.
pub fn line(transcript: &Transcript, user: Option<&str>, period: &Period) -> Option<String> {
    let log = CallLog::of(transcript, |at| period.holds(at));
    let log = CallLog { user: user.map(Into::into), ..log };
    serde_json::to_string(&log).ok().filter(|_| !log.threads.is_empty())
}

pub fn write(path: &Path, user: Option<String>, lines: &[String]) -> Result<Exported> {
    let is_replaceable = |file: TranscriptFile| {
        matches!(file.header.format, TranscriptFormat::Export | TranscriptFormat::Empty)
    };
    if path.is_file() && !TranscriptFile::open(path).is_ok_and(is_replaceable) {
        let problem = Problem::input(format!("{} exists, and is no export", path.display()));
        return Err(problem.help("name another file after --export").into());
    }
    let mut text = export_header()? + "\n";
    text.extend(lines.iter().flat_map(|line| [line, "\n"]));
    write_output(path, text.as_bytes())?;
    Ok(Exported { path: path.to_owned(), user, sessions: lines.len() })
}
