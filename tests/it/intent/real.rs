//! Sessions that people had with the real agents, and sessions that the real agents write.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::eval::scores;
use super::fixtures::*;
use crate::support::mock::{Mock, Reply};
use crate::support::project::number;
use crate::support::real::{claude_code, codex, offline};
use crate::usage::fixtures::Machine;
use crate::usage::real::{agent, point_codex_at};

fn in_project(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path).to_str().unwrap().to_owned()
}

fn published(machine: &Machine, arguments: &[&str], folder: &str) -> Value {
    machine.json(
        &[arguments, &[&in_project(&format!("../shared/data/transcripts/{folder}"))]].concat(),
    )
}

/// The counts were taken from the files' rows, apart from the readers.
#[test]
#[ignore = "needs ../shared/data"]
fn published_sessions_have_every_input_and_nothing_else() {
    let (reading, mut kinds) =
        (published(&Machine::new(), &["intent", "steps"], ""), BTreeMap::new());
    let mut declined_calls = 0.0;
    for session in list(&reading["sessions"]) {
        for step in list(&session["steps"]) {
            let kind = format!("{} {}", session["agent"], step["kind"]).replace('"', "");
            *kinds.entry(kind).or_insert(0) += 1;
            declined_calls += number(&step["declinedCalls"]);
            let text = step["text"].as_str().unwrap();
            let marks = [
                "<system-",
                "<command-",
                "<local-",
                "<bash-",
                "<ide_",
                "<teammate",
                "Caveat:",
                "[Request interrupted",
                "Warmup",
            ];
            assert!(!text.is_empty() && !marks.iter().any(|it| text.contains(it)), "{text}");
        }
    }
    assert_eq!(
        json!(kinds),
        json!({"claude-code message": 35, "claude-code declined": 10, "claude-code plan": 3, "pi message": 88})
    );
    assert_eq!(declined_calls, 10.0);
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_work_of_published_requests_and_of_none_adds_up_to_the_sessions() {
    let (machine, mut tool_calls) = (Machine::new(), 0.0);
    let projects = ["log-viewer", "subagents", "website"].map(|it| format!("claude/projects/{it}"));
    for folder in projects.iter().map(String::as_str).chain(["pi"]) {
        let intent = published(&machine, &["intent"], folder);
        assert_near(
            &published(&machine, &["usage"], folder)["totals"]["costUsd"],
            whole(&intent, "costUsd"),
        );
        let reading = published(&machine, &["intent", "steps"], folder);
        let parts = list(&reading["sessions"])
            .iter()
            .flat_map(|it| list(&it["steps"]).iter().chain([&it["aside"]]));
        assert_eq!(
            whole(&intent, "activeMs"),
            parts.map(|it| number(&it["activeMs"])).sum::<f64>()
        );
        tool_calls += whole(&intent, "toolCalls");
    }
    assert_eq!(tool_calls, 942.0);
}

/// The manual states these. Tune with `--split tuning`, and never on the misses of this split.
#[test]
#[ignore = "needs ../shared/data"]
fn the_rules_agree_with_the_held_out_labels_as_the_manual_says() {
    let labels = in_project("tests/it/intent/labels.csv");
    let evaluation = published(&Machine::new(), &["intent", "eval", &labels], "");
    assert_eq!((&evaluation["inputs"], &evaluation["warnings"]), (&json!(136), &json!([])));
    assert_eq!(evaluation["splits"][0]["name"], "held-out");
    assert_eq!(scores(&evaluation["splits"][0]), [[46, 37, 59], [48, 43, 50], [33, 30, 50]]);
}

/// A request, and its correction in the same session.
fn assert_one_corrected_request(machine: &Machine, mock: &Mock) {
    let intent = machine.json(&["intent"]);
    assert_eq!(
        fields(&intent["requests"], &["summary", "status", "corrections", "toolCalls"]),
        json!([["Fix the README.", "completed", 1, 1]])
    );
    assert_eq!(intent["inputs"], 2);
    assert_near(&json!(mock.bill()), whole(&intent, "costUsd"));
}

#[test]
#[ignore = "needs .ci/setup-agents"]
fn a_request_is_followed_through_codex_being_resumed() {
    offline(|| {
        let (machine, mock) = (Machine::new(), Mock::steps(vec![Reply::shell("cat README.md")]));
        point_codex_at(&mock, &machine);
        agent(&machine, &mock, &codex(), &["exec", "-m", "gpt-5.5", "Fix the README."]);
        agent(
            &machine,
            &mock,
            &codex(),
            &["exec", "resume", "--last", "-m", "gpt-5.5", "It is still wrong."],
        );
        assert_one_corrected_request(&machine, &mock);
    });
}

#[test]
#[ignore = "needs .ci/setup-agents"]
fn a_request_is_followed_through_claude_code_being_forked() {
    offline(|| {
        let (machine, mock) = (Machine::new(), Mock::steps(vec![Reply::shell("cat README.md")]));
        let rest = [
            "--model",
            "claude-opus-4-8",
            "--permission-mode",
            "dontAsk",
            "--allowedTools",
            "Bash",
        ];
        for opening in [
            &["-p", "Fix the README."][..],
            &["-p", "It is still wrong.", "--continue", "--fork-session"],
        ] {
            agent(&machine, &mock, &claude_code(), &[opening, &rest].concat());
        }
        assert_one_corrected_request(&machine, &mock);
    });
}
