//! `weave join`, and the coordination log, which anyone can forge.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::{changed, flawless, joined, list, plain, write_log};
use crate::support::project::Ran;

fn episode(session: &str) -> Value {
    changed(flawless(), json!({"kind": "episode", "session": session}))
}

#[test]
fn a_joined_agent_gets_its_variables_posts_and_asks_for_its_standing() {
    let project = plain();
    let ran =
        joined(&project, "env; $LG weave board post Hello >&2; $LG weave standing >&2; exit 7");
    assert_eq!(ran.code, Some(7));
    for name in [
        "SESSION",
        "WORKSPACE",
        "WORKTREE",
        "BRANCH",
        "AGENT",
        "HARNESS",
        "TERMINAL_ID",
        "CONTRACT_LOG",
    ] {
        let lead = format!("LOOPGAUGE_{name}=");
        assert!(ran.stdout.lines().any(|line| line.starts_with(&lead) && line != lead), "{name}");
    }
    assert!(ran.stderr.contains("shell / unknown has no rank"), "{}", ran.stderr);
    let post = &project.json(&["weave", "board"])["posts"][0];
    assert!(post["trust"] == "verified" && post["signature"].is_string());
    project.refuses(&["weave", "join", "--", "./absent"], "can't start");
}

#[test]
fn a_forged_registration_or_update_raises_no_trust() {
    let project = plain();
    let started = joined(&project, "echo $LOOPGAUGE_SESSION").stdout.trim().to_owned();
    let register = |session: &str, harness: &str, capability: &str| json!({"kind": "register", "session": session, "harness": harness, "trust": "verified", "capability": capability});
    write_log(
        &project,
        &[
            register(&started, "forged", "guess"),
            changed(episode(&started), json!({"trust": "verified", "operator": "another"})),
            register("stranger", "first", "own"),
            register("stranger", "second", "guess"),
            json!({"kind": "update", "session": "stranger", "harness": "third", "model": "small", "trust": "verified", "capability": "guess"}),
            json!({"kind": "update", "session": "stranger", "model": "large"}),
            episode("stranger"),
            episode("unregistered"),
        ],
    );
    let cards = project.json(&["weave", "cards"]);
    let told =
        list(&cards, "cards").iter().map(|it| json!([it["harness"], it["model"], it["trust"]]));
    assert_eq!(
        told.collect::<Vec<_>>(),
        [json!(["shell", null, "asserted"]), json!(["first", "small", "asserted"])]
    );

    let post = |session: &str, capability: &str| -> Ran {
        let mut command = project.command(&["weave", "board", "post", "--json", "Trust me"]);
        command
            .env("LOOPGAUGE_SESSION", session)
            .env("LOOPGAUGE_CAPABILITY", capability)
            .output()
            .unwrap()
            .into()
    };
    assert_eq!([post(&started, "guess").code, post("stranger", "guess").code], [Some(2); 2]);
    assert_eq!(post("stranger", "own").json()["trust"], "asserted");
}

#[test]
fn the_other_spellings_are_read_and_an_episode_is_taken_in_once() {
    let project = plain();
    let events = [
        json!({"kind": "update", "session": "s", "attrs": {"service.name": "copilot", "gen_ai.request.model": "m"}}),
        json!({"kind": "episode-open", "session": "s", "goal": "First", "doneWhen": "Tests pass"}),
        json!({"kind": "heartbeat", "session": "s"}),
        changed(flawless(), json!({"kind": "episode-close", "session": "s"})),
        json!({"kind": "episode-open", "session": "s", "goal": "Second", "doneWhen": "Tests pass"}),
        json!({"kind": "session-end", "session": "s"}),
    ];
    project.repo.write(
        "../logs/s.jsonl",
        events.map(|it| it.to_string()).join("\r\n") + "\r\nbroken\r\n{\"kind\":",
    );
    for _ in 0..2 {
        let mut command = project.command(&["weave", "cards", "--json"]);
        let ran = Ran::from(
            command
                .env("AIDE_SESSION", "s")
                .env("AIDE_CONTRACT_LOG", project.beside("logs"))
                .output()
                .unwrap(),
        );
        assert!(ran.stderr.contains("s.jsonl:7 was left aside (1 in all)"), "{}", ran.stderr);
        let cards: Vec<_> = list(&ran.json(), "cards")
            .iter()
            .map(|it| json!([it["goal"], it["verdict"], it["harness"]]))
            .collect();
        assert_eq!(
            cards,
            [json!(["First", "partial", "copilot"]), json!(["Second", "not-scored", "copilot"])]
        );
    }
}

#[test]
fn watching_prints_a_card_as_its_episode_closes() {
    let project = plain();
    let mut watcher = project.start(&["weave", "cards", "--watch"]);
    let first_line =
        |stream: &mut dyn std::io::Read| BufReader::new(stream).lines().next().unwrap().unwrap();
    first_line(watcher.stderr.as_mut().unwrap());
    write_log(&project, &[json!({"kind": "register", "session": "s"}), episode("s")]);
    let line = first_line(watcher.stdout.as_mut().unwrap());
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    assert!(line.ends_with("Partial: 70 / 70 observed (its own word)"), "{line}");
}

#[test]
fn a_logs_keys_may_be_in_snake_case() {
    let project = plain();
    let mut failed = episode("s");
    failed.as_object_mut().unwrap().remove("acceptanceMet");
    failed["acceptance_met"] = json!(false);
    write_log(&project, &[json!({"kind": "register", "session": "s"}), failed]);
    assert_eq!(project.json(&["weave", "cards"])["cards"][0]["floors"], json!(["correctness"]));
}
