//! The two boards, and when a finding counts.

use serde_json::{Value, json};

use super::{list, plain};
use crate::support::every::Every;
use crate::support::project::Project;
use crate::support::real::installed;

fn weave(project: &Project, line: &str) -> Value {
    project
        .json(&["weave", "findings"].into_iter().chain(line.split_whitespace()).collect::<Vec<_>>())
}

/// Each flow's and each gate's value in a column.
fn column(project: &Project, name: &str) -> Value {
    let boards = weave(project, "");
    let rows = list(&boards, "authors").iter().chain(list(&boards, "gates"));
    rows.map(|row| (row["flow"].as_str().or(row["gate"].as_str()).unwrap(), row[name].clone()))
        .collect()
}

#[test]
fn each_event_scores_as_the_table_says() {
    let project = plain();
    for (reference, flow) in [(1, "caught"), (2, "clean"), (3, "escaped"), (4, "flagged")] {
        weave(&project, &format!("outcome {reference} --flow {flow} --state merged --gate asleep"));
    }
    weave(&project, "add --reference #1 --gate review --severity critical --summary A");
    let escape =
        weave(&project, "add --reference 3 --gate nightly --severity high --summary B --escaped");
    let flag = weave(&project, "add --reference 4 --gate noisy --severity medium --summary C");
    weave(&project, "add --reference 2 --gate style --severity low --class quality --summary D");
    weave(&project, &format!("reject {}", flag["ids"][0].as_str().unwrap()));
    assert_eq!(column(&project, "net")["escaped"], 1, "the escape is pending");
    weave(&project, &format!("confirm {}", escape["ids"][0].as_str().unwrap()));
    let nets = json!({"caught": -5, "review": 5, "clean": 1, "escaped": -6, "nightly": 3, "asleep": -3, "flagged": 1, "noisy": -2, "style": 0});
    assert_eq!(column(&project, "net"), nets);
    let (quality, rates) = (column(&project, "qualityNet"), column(&project, "defectRate"));
    assert_eq!(
        json!([quality["clean"], quality["style"], rates["clean"], rates["caught"]]),
        json!([-1, 1, 0.0, 1.0])
    );
}

#[test]
fn a_merge_confirms_a_closed_change_drops_and_an_open_one_waits() {
    let project = plain();
    let finding =
        |reference| json!({"reference": reference, "gate": "g", "severity": "Low", "summary": "S"});
    let escape = json!({"reference": 1, "gate": "g", "severity": "low", "summary": "E", "escaped": true, "fix": 9});
    project.repo.write(
        "found.jsonl",
        format!("\u{feff}{}\r\n\r\n{}\r\n", json!([finding(1), finding(2), finding(3)]), escape),
    );
    assert_eq!(
        [
            &weave(&project, "add found.jsonl")["added"],
            &weave(&project, "add found.jsonl")["added"]
        ],
        [4, 0]
    );
    for line in ["1 --state merged", "2 --state closed", "3", "9 --state merged", "1 --state open"]
    {
        weave(&project, &format!("outcome {line}"));
    }
    let statuses: Vec<_> =
        list(&weave(&project, ""), "findings").iter().map(|it| it["status"].clone()).collect();
    assert_eq!(statuses, ["confirmed", "dropped", "pending", "confirmed"]);

    project
        .repo
        .write("wrong.json", json!([finding(5), {"reference": 6, "severty": "low"}]).to_string());
    project
        .refuses(&["weave", "findings", "add", "wrong.json"], "finding 2: unknown key `severty`");
    assert_eq!(list(&weave(&project, ""), "findings").len(), 4);
}

#[test]
fn letter_case_splits_no_gate_or_flow_and_a_commit_is_kept_by_its_hash() {
    let project = plain();
    let row = weave(&project, "outcome 1 --flow Nightly --state merged --commit HEAD");
    assert_eq!(row["commit"], project.repo.head());
    weave(&project, "outcome 2 --flow nightly --state merged");
    for gate in ["code-review", "Code-Review"] {
        weave(&project, &format!("add --reference 1 --gate {gate} --severity high --summary A"));
    }
    assert_eq!(column(&project, "net"), json!({"nightly": -2, "code-review": 3}));
}

#[test]
fn a_revert_in_the_history_is_one_confirmed_escape() {
    let project = plain();
    let commit = project.repo.commit("Add a", &[("a", "1")]);
    project.repo.git(&["revert", "--no-edit", &commit]);
    project.repo.commit("Revert \"Add b (#8)\"", &[("b", "")]);
    project.repo.commit("Revert \"By hand (#99)\"", &[("c", "")]);
    weave(
        &project,
        &format!("outcome 7 --flow one --state merged --gate review --commit {}", &commit[..9]),
    );
    weave(&project, "outcome 8 --flow two --state merged");
    weave(&project, "add --reference 8 --gate user --severity critical --summary Down --escaped");
    assert_eq!(
        column(&project, "net"),
        json!({"one": -6, "revert": 3, "review": -3, "two": -10, "user": 5})
    );
    assert_eq!(weave(&project, "")["otherReverts"], 1);
}

#[test]
fn only_a_critical_or_quality_verdict_is_captured_and_its_text_stays_text() {
    let project = plain();
    for (verdict, added) in [
        (json!({"severity": "high", "summary": "A"}), 0),
        (json!({"severity": "none"}), 0),
        (json!({"severity": "critical", "summary": "<script>|x"}), 1),
        (json!({"severity": "critical", "summary": "The same, after a push"}), 0),
        (json!({"severity": "low", "class": "quality", "summary": "B"}), 1),
    ] {
        project.repo.write("verdict.json", verdict.to_string());
        assert_eq!(
            weave(&project, "capture verdict.json --reference 1 --gate review")["added"],
            added
        );
    }
    assert!(list(&weave(&project, ""), "findings").iter().every(|it| it["status"] == "pending"));
    assert!(project.text(&["weave", "findings", "--format", "html"]).contains("&lt;script&gt;|x"));
    assert!(
        project.text(&["weave", "findings", "--format", "markdown"]).contains(r"\<script\>\|x")
    );
}

#[test]
fn an_outcome_takes_its_figures_from_a_session_of_pi() {
    let project = plain();
    let usage = json!({"input": 1_000_000, "output": 0, "cacheRead": 0, "cacheWrite": 0});
    let lines = [
        json!({"type": "session", "version": 3, "id": "s", "timestamp": "2026-12-01T10:00:00Z", "cwd": "/w"}),
        json!({"type": "message", "id": "a", "parentId": null, "timestamp": "2026-12-01T10:00:00Z", "message": {"role": "user", "content": "Go"}}),
        json!({"type": "message", "id": "b", "parentId": "a", "timestamp": "2026-12-01T10:00:09Z", "message": {"role": "assistant", "model": "claude-haiku-4-5", "content": [], "usage": usage}}),
    ];
    project.repo.write("session.jsonl", lines.map(|line| format!("{line}\n")).concat());
    let row = weave(&project, "outcome 1 --flow pi --transcript session.jsonl");
    assert_eq!(
        json!([row["model"], row["costUsd"], row["turns"], row["durationMs"]]),
        json!(["claude-haiku-4-5", 1.0, 1, 9000])
    );
}

#[test]
#[ignore = "needs .ci/setup-actionlint"]
fn the_manuals_workflow_passes_actionlint() {
    let project = plain();
    let file = include_str!("../../../docs/workflows/findings.yml");
    let (path, text) = file.strip_prefix("# ").unwrap().split_once('\n').unwrap();
    project.repo.write(path, text);
    let mut actionlint = std::process::Command::new(installed("actionlint/bin/actionlint"));
    let output = actionlint.arg(path).current_dir(&project.repo.path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
