//! The project that the release worked on, and the `.loopgauge/` that it left there.

use std::collections::BTreeMap;
use std::net::TcpListener;

use rusqlite::Connection;
use serde_json::Value;

use crate::support::mock::Mock;
use crate::support::project::{Project, task_of, wait_until, write_answer};
use crate::support::repo::Repo;

const COMMIT: &str = "83fab969294acbb1f918cf46ff337547949bcb50";
/// The provider's address is part of every reuse key.
const PORT: u16 = 23_693;

/// The provider that the release paid. Tests take turns at its port.
pub fn provider() -> Mock {
    let mut listener = None;
    wait_until(|| {
        listener = TcpListener::bind(("127.0.0.1", PORT)).ok();
        listener.is_some()
    });
    Mock::listening(listener.unwrap(), |seen| {
        let fails = seen.model.contains("haiku") && task_of(seen) == 2;
        write_answer(seen, if fails { "broken" } else { "right" })
    })
}

/// With the release's commit and `loop.yaml`, and nothing stored.
pub fn new_project() -> Project {
    let repo = Repo::empty();
    repo.write("test.sh", "! cat answer-* 2>/dev/null | grep broken\n");
    repo.write("CLAUDE.md", "Answer in one word.\n");
    repo.write("agent.sh", "echo right > answer-0\n");
    repo.sh("export GIT_AUTHOR_DATE=2026-12-01T12:00:00Z GIT_COMMITTER_DATE=2026-12-01T12:00:00Z
             git add -A
             git commit -q -m Start");
    assert_eq!(repo.head(), COMMIT);
    repo.write("loop.yaml", include_str!("369359f/loop.yaml"));
    Project::bare(repo)
}

/// With a finished job, a later one that `kill -9` stopped, and a transcript in its home folder.
pub fn stored_project() -> Project {
    let project = new_project();
    let files: BTreeMap<String, String> =
        serde_json::from_str(include_str!("369359f/files.json")).unwrap();
    for (path, text) in files {
        project.repo.write(&format!(".loopgauge/{path}"), text);
    }
    database(&project).execute_batch(include_str!("369359f/loopgauge.sql")).unwrap();
    let session = include_str!("369359f/session.jsonl");
    project.repo.write("../home/.claude/projects/-app/one.jsonl", session);
    project
}

pub fn paying(project: Project, mock: &Mock) -> Project {
    Project { variables: mock.env(), ..project }
}

pub fn database(project: &Project) -> Connection {
    Connection::open(project.repo.path.join(".loopgauge/loopgauge.db")).unwrap()
}

/// The facts that the release reported of the finished job, and of the interrupted one.
pub fn reports() -> [Value; 2] {
    serde_json::from_str(include_str!("369359f/reports.json")).unwrap()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}
