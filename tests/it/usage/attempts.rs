//! The ledgers of a job and a run, what the report makes of them, and what `analyze` measures.

use serde_json::{Value, json};

use crate::support::mock::{Mock, Reply};
use crate::support::project::{Project, answering, write_answer};
use crate::support::sessions::{Claude, assert_adds_up, category, counts};

#[test]
fn every_attempt_has_a_ledger_that_equals_the_meter_and_can_be_rebuilt() {
    let mock = Mock::start(|seen| match seen.tool_results {
        1 => Reply::shell("sh test.sh; seq 3000"),
        _ => write_answer(seen, "right"),
    });
    let project = Project::new(3, &mock);
    let report = project.json(&["optimize"]);
    let ledger = project.json(&["ledger", "--job"]);
    assert!((ledger["totals"]["costUsd"].as_f64().unwrap() - mock.bill()).abs() < 1e-6);
    assert_eq!((category(&ledger, "remainder"), &ledger["warnings"]), (&Value::Null, &json!([])));

    let (teacher, attempts) = (&report["policies"][0], report["attempts"].as_array().unwrap());
    let own = attempts.iter().filter(|attempt| attempt["arm"] == teacher["steps"][0]["arm"]);
    let tokens: u64 = own.flat_map(|attempt| counts(&attempt["tokens"])).sum();
    assert_eq!(teacher["tokenUse"]["tokensToSuccess"], (tokens as f64 / 3.0).round() as u64);
    assert_adds_up(&teacher["tokenUse"], &teacher["tokenUse"]["tokens"]);
    assert!(
        report["opportunities"].as_array().unwrap().iter().any(|it| it["kind"] == "test-output")
    );

    let run = project.json(&["run", "--prompt", "Write answer-9."]);
    for attempt in [&attempts[0], &run["attempts"][0]] {
        let id = attempt["id"].as_str().unwrap();
        let path = |name: &str| format!(".loopgauge/attempts/{id}/{name}");
        let files = || {
            [
                "token_ledger.jsonl",
                "trace.jsonl",
                "transcript.json",
                "timings.jsonl",
                "handoff.json",
            ]
            .map(|name| project.repo.read(&path(name)))
        };
        let before = files();
        let lines: Vec<Value> = before[0].lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(lines.len(), 1 + 3);
        assert_adds_up(&lines[0], &attempt["tokens"]);
        assert_eq!(
            project.json(&["trace", "--attempt", &id[..8]])["events"].as_array().unwrap().len(),
            2
        );
        std::fs::remove_file(project.repo.path.join(path("token_ledger.jsonl"))).unwrap();
        project.text(&["ledger", "--rebuild"]);
        assert_eq!(files(), before);

        std::fs::remove_file(project.repo.path.join(path("transcript.json"))).unwrap();
        let lost = project.json(&["ledger", "--attempt", id]);
        assert_eq!(category(&lost, "remainder")["tokens"], attempt["tokens"]);
    }
}

#[test]
fn analyze_measures_this_projects_month_and_no_others() {
    let project = Project::new(3, &answering(|_, _| "right"));
    let top = project.repo.path.canonicalize().unwrap().to_str().unwrap().to_owned();
    for (id, folder) in [("own", top.clone()), ("other", format!("{top}-other"))] {
        let slug = folder.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        let session =
            Claude::new(id).with("cwd", json!(folder)).wait(-40 * 86_400).says("old", [9, 0, 0, 0]);
        let session = session.wait(40 * 86_400).says(id, [100_000, 20_000, 0, 0]);
        session.write(project.beside(&format!("home/.claude/projects/{slug}/s.jsonl")));
    }
    let (before, analysis) = (project.repo.fingerprint(), project.json(&["analyze"]));
    assert_eq!(
        (counts(&analysis["tokenMix"]), &analysis["monthlySpendUsd"]),
        ([100_000, 20_000, 0, 0], &json!(1.0))
    );
    assert_eq!(analysis["saving"]["monthlyHighUsd"], 0.8);
    assert_eq!(
        project.json(&["analyze", "--monthly-spend", "500"])["saving"]["monthlyHighUsd"],
        400.0
    );
    assert!(project.repo.fingerprint() == before);
}
