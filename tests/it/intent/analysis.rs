//! `intent analyze`.

use serde_json::{Value, json};

use super::fixtures::*;
use crate::support::every::Every;
use crate::support::mock::{Mock, Reply, Seen};
use crate::support::project::CHEAP;
use crate::usage::fixtures::Machine;

const ANALYSED: [&str; 4] = ["intent", "analyze", "--judge", CHEAP];

/// Six searches of 2 seconds, six test runs of so many and one, and a last reply.
fn slow(name: &str, seconds: i64) -> Talk {
    let talk = Talk::new(name).user(&format!("Fix {name}"));
    let search = |it: Talk, _| it.tool("Grep", json!({"pattern": "login"}), 1, "PRIVATE");
    let test = |it: Talk, _| it.tool("Bash", json!({"command": "cargo test"}), seconds, "PRIVATE");
    (0..6).fold((0..6).fold(talk, search), test).done()
}

fn with_two_slow_requests(machine: Machine) -> Machine {
    slow("a", 9).save(&machine);
    slow("b", 19).turn("Add a test", 1).save(&machine);
    machine
}

fn findings(rounds: &[i32]) -> Value {
    json!([{"cause": "retrying", "rounds": rounds, "what": "It ran all tests, for 99 hours."}])
}

fn analyst(seen: &Seen) -> Value {
    if let Some(rounds) = material(seen, "rounds") {
        let first = rounds.split("round ").nth(1).unwrap().split(' ').next().unwrap();
        json!({"findings": findings(&[first.parse().unwrap()])})
    } else if material(seen, "phases").is_some() {
        json!({"explanation": "Mostly tests.", "findings": findings(&[8, 7, 8])})
    } else if material(seen, "requests").is_some() {
        let (action, rules) = ("Run one test file", ["Name the file."]);
        json!({"patterns": [{"title": "Whole suite", "action": action, "rules": rules, "requests": [1, 2, 2]}]})
    } else {
        answer_json("new 1")
    }
}

fn analysts(script: impl Fn(&Seen) -> Value + Send + Sync + 'static) -> (Mock, Machine) {
    let mock = Mock::start(move |seen| Reply::text(&script(seen).to_string()));
    let machine = with_two_slow_requests(machine_with(&mock));
    (mock, machine)
}

fn analyse(machine: &Machine, more: &[&str]) -> Value {
    machine.read(&[&ANALYSED[..], &["--top", "2"], more].concat())
}

#[test]
fn no_part_of_a_key_is_sent_where_a_line_is_cut() {
    let (mock, machine) = analysts(analyst);
    let command = format!("echo {} ghp_{}", "x".repeat(110), "Ab1".repeat(12));
    slow("c", 99).tool("Bash", json!({"command": command}), 1, "ok").done().save(&machine);
    analyse(&machine, &[]);
    let sent: String = mock.requests().iter().map(|it| it.prompt.clone()).collect();
    assert!(sent.contains("x [key]") && !sent.contains("ghp_"), "{sent}");
}

#[test]
fn without_a_model_it_shows_the_phases_of_the_longest_requests() {
    let analysis =
        with_two_slow_requests(Machine::new()).read(&["intent", "analyze", "--top", "2"]);
    assert_eq!(
        fields(&analysis["requests"], &["summary", "rounds"]),
        json!([["Fix b", 13], ["Fix a", 13]])
    );
    assert_eq!(
        fields(
            &analysis["requests"][0]["phases"],
            &["firstRound", "lastRound", "doing", "activeMs"]
        ),
        json!([[1, 6, "exploring", 12_000], [7, 13, "testing", 121_000]])
    );
}

#[test]
fn analysts_see_only_the_evidence_times_come_from_the_transcript_and_patterns_become_lessons() {
    let (mock, machine) = analysts(analyst);
    let analysis = analyse(&machine, &[]);
    assert_eq!(
        fields(&analysis["requests"][0]["findings"], &["rounds", "activeMs"]),
        json!([[[7, 8], 40_000]])
    );
    assert_eq!(fields(&analysis["patterns"], &["count", "lesson"]), json!([[2, null]]));
    // Three inputs, four phases, two requests and the patterns.
    let seen = mock.requests();
    assert_eq!(seen.len(), 10);
    assert!(seen.iter().every(|it| it.tools.is_empty() && !it.prompt.contains("PRIVATE")));
    let evidence: String = seen.iter().filter_map(|it| material(it, "rounds")).collect();
    assert!(
        evidence.contains("round 7 at 12:00:13, 20 s\n  agent ran Bash: cargo test\n"),
        "{evidence}"
    );
    assert_near(&analysis["judging"]["spendUsd"], mock.bill());

    let lesson = analyse(&machine, &["--append"])["patterns"][0]["lesson"].clone();
    analyse(&machine, &["--append"]);
    let lessons = machine.json(&["weave", "lessons"]);
    assert_eq!(
        fields(&lessons["lessons"], &["id", "text"]),
        json!([[lesson, "Run one test file\n- Name the file."]])
    );
    assert_eq!((list(&lessons["lessons"][0]["episodes"]).len(), mock.requests().len()), (2, 10));
    insta::assert_snapshot!(machine.text(&on_logs(&[&ANALYSED[..], &["--top", "2"]].concat())));
}

#[test]
fn a_submission_with_a_round_that_is_not_its_own_or_a_time_is_missing_and_the_rest_stands() {
    let timed = json!([{"cause": "retrying", "rounds": [7], "what": "Tests.", "activeMs": 1}]);
    for bad in
        [findings(&[14]), findings(&[0]), findings(&[-7]), findings(&[6]), findings(&[]), timed]
    {
        let (_mock, machine) = analysts(move |seen| match material(seen, "rounds") {
            Some(rounds) if rounds.contains(", 20 s") => json!({"findings": bad}),
            _ => analyst(seen),
        });
        let analysis = analyse(&machine, &[]);
        let phases = list(&analysis["requests"]).iter().flat_map(|it| list(&it["phases"]));
        let missing = phases.map(|phase| phase["findings"].is_null());
        assert_eq!(Vec::from_iter(missing), [false, true, false, false]);
        assert_eq!([&analysis["patterns"][0]["count"], &analysis["judging"]["unusable"]], [2, 1]);
    }
}

#[test]
fn a_join_or_a_pattern_that_names_what_does_not_exist_shows_as_missing() {
    let (_mock, machine) = analysts(|seen| match material(seen, "phases") {
        Some(_) if seen.prompt.contains("Fix a") => {
            json!({"explanation": "No.", "findings": findings(&[14])})
        }
        _ => analyst(seen),
    });
    // The patterns name two requests, and only one is left.
    let analysis = analyse(&machine, &["--append"]);
    assert_eq!(fields(&analysis["requests"], &["explanation"]), json!([["Mostly tests."], [null]]));
    assert_eq!(analysis.get("patterns"), Some(&Value::Null));
    assert_eq!(machine.json(&["weave", "lessons"])["lessons"], json!([]));
    let text = machine.text(&on_logs(&[&ANALYSED[..], &["--top", "2"]].concat()));
    assert_eq!(text.matches(" missing\n").count(), 2, "{text}");
}
