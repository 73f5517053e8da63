//! The logs, and `records/` under many writers and two branches.

use std::collections::BTreeSet;

use serde_json::json;

use super::{changed, flawless, list, plain, write_log};
use crate::support::every::Every;
use crate::support::project::Project;
use crate::support::repo::Repo;

const READERS: [&str; 6] = ["cards", "leaderboard", "board", "log", "lessons", "findings"];

#[test]
fn reading_creates_no_file() {
    let project = plain();
    for command in READERS {
        assert!(!project.text(&["weave", command]).is_empty());
    }
    project.refuses(&["weave", "standing"], "no episode has closed");
    assert!(!project.repo.path.join(".loopgauge").exists());
}

#[test]
fn a_change_has_its_git_states_and_a_defect_class_counts_once_it_names_its_gate() {
    let project = plain();
    let (before, after) =
        (project.repo.head(), project.repo.commit("Switch", &[("model", "small")]));
    project.json(&["weave", "log", "change", "Use the small model", "--cause", "It is cheaper"]);
    project.json(&[
        "weave",
        "log",
        "prompt",
        "Tidy the docs",
        "--skill",
        "docs",
        "--done-when",
        "No dead link",
    ]);
    project.json(&["weave", "log", "defect", "Off by one", "--description", "A range ends early"]);
    let log = project.json(&["weave", "log"]);
    assert_eq!(
        [&log["changes"][0]["before"]["commit"], &log["changes"][0]["after"]["commit"]],
        [&before, &after]
    );
    assert_eq!(
        json!([log["audit"][0]["kind"], log["defectClasses"][0]["counts"]]),
        json!(["skill", false])
    );

    project.json(&["weave", "log", "defect", "off by one", "--control", "tests/ranges.rs"]);
    let found = project.json(&["weave", "log", "--search", "EARLY range"]);
    assert_eq!(
        json!([found["audit"], found["changes"], found["defectClasses"][0]["counts"]]),
        json!([[], [], true])
    );
}

#[test]
fn eight_processes_at_once_lose_and_tear_nothing() {
    let project = plain();
    let text = |writer, number| format!("{writer}-{number} {}", "long".repeat(5_000));
    std::thread::scope(|scope| {
        for writer in 0..8 {
            let project = &project;
            scope.spawn(move || {
                for number in 0..5 {
                    project.text(&["weave", "board", "post", &text(writer, number)]);
                    project.text(&["weave", "log", "prompt", &text(writer, number)]);
                }
                project.text(&[
                    "weave",
                    "findings",
                    "add",
                    "--reference=1",
                    "--gate=g",
                    "--severity=low",
                    "--summary=S",
                ]);
            });
        }
    });
    let written: BTreeSet<_> = (0..40).map(|index| text(index / 5, index % 5)).collect();
    for (command, name, field) in [("board", "posts", "text"), ("log", "audit", "prompt")] {
        let document = project.json(&["weave", command]);
        let read: Vec<_> =
            list(&document, name).iter().map(|it| it[field].as_str().unwrap().to_owned()).collect();
        assert!(
            read.len() == 40
                && BTreeSet::from_iter(read) == written
                && document["warnings"] == json!([])
        );
    }
    assert_eq!(project.repo.read(".loopgauge/records/findings.jsonl").lines().count(), 1);
}

#[test]
fn a_merge_keeps_both_branches_lessons_and_tells_when_it_restores_redacted_text() {
    let project = plain();
    let git = |line: &str| project.repo.git(&line.split(' ').collect::<Vec<_>>());
    let commit = || ["add -A", "commit -qm Records"].map(git);
    let promote = |text: &str| {
        let lesson = project.json(&["weave", "lessons", "propose", text, "--check", "It fails"]);
        project.json(&["weave", "lessons", "promote", "--yes", super::id(&lesson)]);
    };
    let post = project.json(&["weave", "board", "post", "hunter2"]);
    let redact = || project.json(&["weave", "board", "redact", super::id(&post)]);
    commit();
    git("checkout -qb other");
    project.json(&["weave", "board", "post", "Later"]);
    promote("Be brief.");
    commit();
    git("checkout -q -");
    redact();
    promote("Test first.");
    commit();
    git("merge -q --no-edit other");

    let lessons = project.repo.read(".loopgauge/generated/lessons.md");
    assert!(lessons.contains("- Be brief.") && lessons.contains("- Test first."), "{lessons}");
    project.repo.write(".loopgauge/generated/lessons.md", format!("{lessons}- Rejected.\n"));
    project.json(&["weave", "lessons"]);
    assert!(!project.repo.read(".loopgauge/generated/lessons.md").contains("Rejected"));

    assert!(project.json(&["weave", "board"])["warnings"].to_string().contains("is back"));
    redact();
    assert_eq!(project.json(&["weave", "board"])["warnings"], json!([]));
    assert!(!project.repo.read(".loopgauge/records/board.jsonl").contains("hunter2"));
}

#[test]
fn two_branches_merge_without_conflict_or_double_counting_and_pool_their_operators() {
    let project = plain();
    let start = project.repo.head();
    let session = |name: &str| {
        let episode = changed(flawless(), json!({"kind": "episode", "session": name}));
        [json!({"kind": "register", "session": name, "model": "m"}), episode.clone(), episode]
    };
    for branch in ["ada", "bob"] {
        project.repo.git(&["checkout", "-qb", branch, &start]);
        project.repo.git(&["config", "user.email", &format!("{branch}@example.com")]);
        write_log(&project, &[session("shared"), session(branch)].concat());
        project.json(&["weave", "board", "post", branch]);
        project.json(&["weave", "log", "prompt", branch]);
        project.json(&[
            "weave",
            "findings",
            "outcome",
            "1",
            "--flow=f",
            "--state=merged",
            "--cost=2",
        ]);
        project.json(&[
            "weave",
            "findings",
            "add",
            "--reference=1",
            "--gate=g",
            "--severity=high",
            "--summary=S",
        ]);
        assert_eq!(project.json(&["weave", "leaderboard"])["cells"][0]["comparable"], false);
        std::fs::remove_file(project.repo.path.join(".loopgauge/coordination.jsonl")).unwrap();
        project.repo.sh("git add -A");
        project.repo.commit(branch, &[]);
    }
    project.repo.git(&["merge", "--no-edit", "ada"]);
    let count = |command, name| list(&project.json(&["weave", command]), name).len();
    assert_eq!(
        [
            count("cards", "cards"),
            count("board", "posts"),
            count("log", "audit"),
            count("findings", "findings")
        ],
        [6, 2, 2, 1]
    );
    let author = &project.json(&["weave", "findings"])["authors"][0];
    assert_eq!(json!([author["net"], author["costUsd"]]), json!([-3, 2.0]));
    let cell = &project.json(&["weave", "leaderboard"])["cells"][0];
    assert_eq!(json!([cell["rank"], cell["cohort"]]), json!([1, 6]));
}

#[test]
fn every_command_shows_something_synthetic_in_the_demos_project() {
    let project = Project::bare(Repo::empty());
    project.json(&["demo", "--keep", "kept"]);
    for command in READERS.into_iter().chain(["standing"]) {
        let text = project.text(&["--config", "kept/loop.yaml", "weave", command]);
        assert!(text.starts_with("SYNTHETIC") && text.lines().count() > 6, "{text}");
        assert!(text.lines().every(|line| line.chars().count() <= 100), "{text}");
    }
}
