//! The transcript that the meter makes of what it saw.

use loopgauge::internals::transcript::neutral::{
    ContextOrigin, Output, Spawn, Thread, ThreadEvent, ThreadRole, Transcript,
};
use serde_json::{Value, json};

use super::fixtures::{FORMATS, HAIKU, MeterFixture};
use crate::support::mock::{Format, Mock, Reply, Rule};

/// One word or two for each entry.
fn outline(thread: &Thread) -> Vec<String> {
    let word = |event: &ThreadEvent| match event {
        ThreadEvent::Input { text } => format!("input {text}"),
        ThreadEvent::Context { source: ContextOrigin::Tool, .. } => "tool".into(),
        ThreadEvent::Context { source, .. } => format!("{source:?}").to_lowercase(),
        ThreadEvent::ToolResult { text, .. } => format!("result {}", text.trim()),
        ThreadEvent::Call(_) => "call".into(),
        other => format!("{other:?}").to_lowercase(),
    };
    thread.entries.iter().map(|entry| word(&entry.event)).collect()
}

#[tokio::test]
async fn a_reply_is_kept_alike_in_every_format_and_its_thinking_only_counted() {
    for (format, stream) in FORMATS.into_iter().flat_map(|f| [(f, false), (f, true)]) {
        let reply = Reply {
            thinking: Some("Private musing".into()),
            text: Some("Looking.".into()),
            ..Reply::shell("ls")
        };
        let fixture = MeterFixture::new(format, Mock::steps(vec![reply])).await;
        let pass = fixture.pass();
        fixture.ask(&pass, json!({"stream": stream})).await;
        let receipt = pass.close().await;
        let ThreadEvent::Call(call) = &receipt.transcript.threads[0].entries[1].event else {
            panic!()
        };
        let [thinking, text, Output::ToolCall { name, input, .. }] = &call.output[..] else {
            panic!()
        };
        assert_eq!(*thinking, Output::Thinking { bytes: 14 });
        assert_eq!(*text, Output::Text { text: "Looking.".into() });
        assert_eq!([name, input], ["Bash", r#"{"command":"ls"}"#]);
        assert_eq!(call.usage, receipt.bills[0].usage);
        let stored = serde_json::to_string(&receipt.transcript).unwrap();
        assert!(!stored.contains("musing"));
        assert_eq!(serde_json::from_str::<Transcript>(&stored).unwrap(), receipt.transcript);
    }
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

#[tokio::test]
async fn subagents_side_calls_and_compactions_are_told_apart() {
    let spawn = Reply::tool("Agent", json!({"prompt": "Search.", "subagent_type": "Explore"}));
    let fixture =
        MeterFixture::new(Format::Messages, Mock::rules(vec![Rule::new("", "Fix", vec![spawn])]))
            .await;
    let pass = fixture.pass();
    let tools = json!([{"name": "Agent"}]);
    let thought = json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}]});
    let result = json!({"role": "user", "content": [{"type": "tool_result", "content": "Found."}]});
    let opening = [user("<system-reminder>Mind.</system-reminder>"), user("Fix.")];
    for fields in [
        json!({"model": HAIKU, "messages": [user("Name this.")]}),
        json!({"tools": tools, "system": "Be good.", "messages": opening}),
        json!({"tools": tools, "messages": [user("Search.")]}),
        json!({"tools": tools, "system": "Be good.",
            "messages": [opening[0], opening[1], thought, result, {"role": "system", "content": "Hurry."}]}),
        json!({"tools": tools, "system": "Be good.", "messages": [user("So far: little.")]}),
    ] {
        fixture.ask(&pass, fields).await;
    }
    let transcript = pass.close().await.transcript;
    let [side, main, subagent] = &transcript.threads[..] else { panic!("{transcript:#?}") };
    assert_eq!(
        [side.role, main.role, subagent.role],
        [ThreadRole::Side, ThreadRole::Main, ThreadRole::Subagent]
    );
    assert_eq!(
        outline(main).join(", "),
        "tool, system, harness, input Fix., call, result Found., harness, call, compaction, summary, call"
    );
    let spawn = Spawn { thread: main.id.clone(), tool_call: Some("toolu_mock000001".into()) };
    assert_eq!((&subagent.spawned_by, subagent.name.as_deref()), (&Some(spawn), Some("Explore")));
}

#[tokio::test]
async fn what_every_request_repeats_is_kept_once() {
    let fixture = MeterFixture::new(Format::Chat, Mock::steps(vec![])).await;
    let pass = fixture.pass();
    let mut messages = Vec::new();
    for _ in 0..30 {
        messages.extend([user("Again."), json!({"role": "assistant", "content": "Done."})]);
        fixture.ask(&pass, json!({"messages": messages[..messages.len() - 1]})).await;
    }
    let transcript = pass.close().await.transcript;
    assert_eq!(outline(&transcript.threads[0]), ["input Again.", "call"].repeat(30));
}

#[test]
fn a_stored_transcript_opens_with_kinds_and_fields_from_a_later_release() {
    let stored = r#"{"version":1,"novel":1,"threads":[{"id":"0","role":"main","entries":[
        {"at":"2026-12-25T10:00:00Z","kind":"input","text":"Fix."},
        {"kind":"hologram","depth":3},
        {"kind":"call","model":"m","output":[{"kind":"tool-call","id":"c","name":"Bash","input":"{}"}]},
        {"kind":"tool-result","toolCall":"c","text":"ok","isError":false}]}]}"#;
    let transcript: Transcript = serde_json::from_str(stored).unwrap();
    assert_eq!(outline(&transcript.threads[0]), ["input Fix.", "unknown", "call", "result ok"]);
}
