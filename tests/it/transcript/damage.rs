//! Broken and foreign files give a result or a clear message.

use std::fs;

use serde_json::json;

use crate::support::every::Every;
use crate::support::sessions::Claude;
use crate::usage::fixtures::Machine;

fn session(result: &str) -> Claude {
    let start = Claude::new("a").user("Hi").calls("m", "Read", json!({}), [10, 1, 0, 0]);
    start.result("m", result).says("n", [20, 2, 0, 0])
}

#[test]
fn a_cut_off_line_and_an_unknown_record_are_counted_and_skipped() {
    let machine = Machine::new();
    let whole = fs::read_to_string(session("ok").write(machine.log("s.jsonl"))).unwrap();
    fs::write(
        machine.log("s.jsonl"),
        format!("{{\"type\":\"novel\"}}\n{}", &whole[..whole.len() - 30]),
    )
    .unwrap();
    assert_eq!(machine.totals(), (1, [10, 1, 0, 0]));
    assert_eq!(machine.read(&["usage"])["skippedLines"], 2);
}

#[test]
fn a_bom_crlf_invalid_utf8_half_a_surrogate_and_a_line_of_50_mb_lose_nothing() {
    let machine = Machine::new();
    let text = fs::read_to_string(session("LONG").write(machine.log("s.jsonl"))).unwrap();
    let text = text
        .replace('\n', "\r\n")
        .replace("Done.", r"~\ud83d")
        .replace("LONG", &"x".repeat(50 << 20));
    let mut bytes = format!("\u{feff}{text}").into_bytes();
    *bytes.iter_mut().rfind(|byte| **byte == b'~').unwrap() = 0xff;
    fs::write(machine.log("s.jsonl"), bytes).unwrap();
    assert_eq!(machine.totals(), (2, [30, 3, 0, 0]));
}

#[test]
fn cycles_of_parents_and_absurd_counts_end_in_a_result() {
    let (machine, mut session) = (Machine::new(), session("ok"));
    session.rows[0]["parentUuid"] = json!("a-3");
    session.write(machine.log("s.jsonl"));
    for (own, other) in [("x", "y"), ("y", "x")] {
        let agent = Claude::new(own).calls(own, "Task", json!({}), [1, 0, 0, 0]).result(own, "");
        agent
            .set("toolUseResult.agentId", json!(other))
            .write(machine.log(&format!("agent-{own}.jsonl")));
    }
    assert_eq!(machine.totals(), (4, [32, 3, 0, 0]));
    assert_eq!(machine.read(&["trace"])["events"].as_array().unwrap().len(), 4);
    Claude::new("h")
        .says("h", [u64::MAX; 4])
        .user("Hi")
        .wait(900)
        .says("i", [u64::MAX; 4])
        .write(machine.log("h.jsonl"));
    for command in ["usage", "ledger"] {
        assert_eq!(machine.read(&[command])["totals"]["calls"], 6);
    }
}

#[test]
fn an_empty_folder_and_a_foreign_file_are_never_a_silent_zero() {
    let machine = Machine::new();
    machine.repo.write("data/other.jsonl", "{\"type\":\"user\",\"name\":\"x\"}\n");
    for command in ["usage", "ledger", "trace"] {
        assert!(
            machine.read(&[command])["warnings"][0]
                .as_str()
                .unwrap()
                .contains("found no transcript")
        );
        assert!(
            machine.json(&[command, "data"])["warnings"][0]
                .as_str()
                .unwrap()
                .contains("not a transcript")
        );
        machine.refuses(&[command, "README.md"], "is not a transcript");
        machine.refuses(&[command, "missing"], "can't read missing");
    }
}

#[test]
fn control_characters_in_names_stay_off_the_terminal() {
    let (machine, evil) = (Machine::new(), "evil\u{1b}[2J\u{7}\u{9b}");
    let session =
        Claude::new("a").with("cwd", json!(evil)).calls("m", evil, json!({}), [9, 9, 0, 0]);
    let path =
        session.set("message.model", json!(evil)).write(machine.log(&format!("{evil}.jsonl")));
    for command in
        [&["trace"][..], &["ledger"], &["usage", "--by=project"], &["usage", "--by=session"]]
    {
        let text = machine.text(&[command, &[path.to_str().unwrap()]].concat());
        assert!(
            text.contains("evil") && text.chars().every(|it| it == '\n' || !it.is_control()),
            "{text}"
        );
    }
}
