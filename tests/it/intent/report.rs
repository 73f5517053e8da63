//! `intent`'s figures, its episodes and its drafts.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::fixtures::*;
use crate::support::every::Every;
use crate::support::project::Project;
use crate::support::repo::Repo;
use crate::support::sessions::{OPUS, at};
use crate::usage::fixtures::Machine;

const DAY: i64 = 86_400;

/// In the fixture's repository, so many days after 2026-09-01.
fn here(machine: &Machine, name: &str, days: i64) -> Talk {
    Talk::new(name).then(|it| it.with("cwd", json!(machine.repo.path)).wait(days * DAY))
}

fn reworked(talk: Talk) -> Talk {
    talk.turn("Fix the login", 2).turn("It still fails", 3).turn("Thanks", 0)
}

#[test]
fn figures_are_given_by_repository_model_and_week() {
    let machine = Machine::new();
    reworked(Talk::new("a")).turn("Add a menu", 3).save(&machine);
    let other = Talk::new("b").then(|it| it.with("cwd", json!("/gone/site")).wait(7 * DAY));
    let other = other.turn("Add a \u{1b}[31mlogo", 0);
    other.then(|it| it.set("message.model", json!("unheard-of"))).save(&machine);
    let intent = machine.read(&["intent"]);
    assert_eq!(
        fields(&intent["requests"], &["status", "corrections", "toolCalls", "activeMs", "costUsd"]),
        json!([
            ["completed", 1, 5, 12_000, 0.07],
            ["completed", 0, 3, 7_000, 0.04],
            ["completed", 0, 0, 1_000, null]
        ])
    );
    assert_eq!(intent["stats"]["completed"], 3);
    assert_near(&intent["stats"]["firstTryRate"], 2.0 / 3.0);
    assert_near(&intent["stats"]["reworkToolShare"], 5.0 / 8.0);
    for (group, first, second) in [
        ("byRepository", "/gone/app", "/gone/site"),
        ("byModel", OPUS, "unheard-of"),
        ("byWeek", "2026-W36", "2026-W37"),
    ] {
        assert_eq!(
            fields(&intent[group], &["key", "firstTryRate", "costPerCompletedUsd"]),
            json!([[first, 0.5, 0.055], [second, 1.0, null]])
        );
    }
    assert_eq!(machine.read(&["intent", "--since", "2026-09-02"])["stats"]["requests"], 1);
    let text = machine.text(&on_logs(&["intent"]));
    assert!(!text.contains('\u{1b}') && text.lines().every(|line| line.chars().count() <= 100));
    insta::assert_snapshot!(text);
}

#[test]
fn no_transcripts_give_no_rates() {
    let stats = &Machine::new().json(&["intent"])["stats"];
    assert_eq!([&stats["completed"], &stats["firstTryRate"]], [&json!(0), &Value::Null]);
}

#[test]
fn only_an_option_of_every_command_may_stand_before_a_subcommand() {
    let machine = Machine::new();
    assert!(machine.text(&["intent", "--json", "steps"]).contains("\"sessions\": []"));
    machine.refuses(&["intent", "--judge", "haiku", "analyze"], "stands before the subcommand");
}

#[test]
fn an_adoption_in_the_change_log_splits_this_repositorys_requests() {
    let project = Project::bare(Repo::empty());
    project.json(&["demo", "--keep", "kept"]);
    let mut machine = Machine(project);
    machine.0.repo.path.push("kept");
    for command in ["intent", "savings"] {
        assert!(machine.text(&[command]).starts_with("SYNTHETIC"));
    }

    // The demo has just adopted its policy.
    let today = Timestamp::now().duration_since(at(0).parse().unwrap()).as_secs() / DAY;
    reworked(here(&machine, "a", today - 3)).turn("Add a menu", 2).save(&machine);
    here(&machine, "b", today + 3)
        .turn("Add a logo", 1)
        .user("Add a footer")
        .runs(1)
        .save(&machine);
    reworked(Talk::new("elsewhere")).save(&machine);
    let adoption = &machine.read(&["intent"])["adoptions"][0];
    let sides = json!([adoption["before"], adoption["after"]]);
    assert_eq!(
        fields(&sides, &["requests", "completed", "firstTryRate", "costPerCompletedUsd"]),
        json!([[2, 2, 0.5, 0.05], [2, 1, 1.0, 0.03]])
    );
    assert_eq!(adoption["afterOnPolicy"], 0);
    let text = machine.text(&["intent", machine.log("").to_str().unwrap()]);
    assert!(text.contains("was adopted on") && text.contains("chance"), "{text}");
}

#[test]
fn requests_that_have_ended_become_episodes_once_and_follow_what_happens_later() {
    let machine = Machine::new();
    let append = |talk: &Talk| {
        talk.save(&machine);
        let added = machine.read(&["intent", "--append"])["appended"].clone();
        (added, machine.json(&["weave", "cards"])["cards"].clone())
    };
    reworked(Talk::new("elsewhere")).save(&machine);
    let talk = reworked(here(&machine, "a", 0)).user("Add a menu").runs(1);
    let (added, cards) = append(&talk);
    assert_eq!(
        (added, fields(&cards, &["source", "trust", "goal", "model", "headline"])),
        (
            json!(1),
            json!([["intent", "asserted", "Fix the login", OPUS, "Partial: 37.5 / 45 observed"]])
        )
    );
    assert_eq!(append(&talk).0, 0);

    let talk = talk.done();
    assert_eq!(append(&talk).0, 1);
    let talk = talk.user("That is not what I asked for").runs(1).user("Never mind");
    let (added, cards) = append(&talk);
    assert_eq!(
        (added, fields(&cards, &["verdict"])),
        (json!(1), json!([["partial"], ["blocked"]]))
    );
}

#[test]
fn a_request_is_drafted_into_a_task_that_the_optimizer_loads() {
    let mock = crate::support::mock::Mock::steps(vec![]);
    let machine = Machine(Project::new(0, &mock));
    let today = Timestamp::now().duration_since(at(0).parse().unwrap()).as_secs() / DAY;
    let talk = here(&machine, "a", today + 2).turn("Write answer-1: \"right\" # no less", 1);
    talk.turn("Actually, in small letters", 1).turn("It still fails", 1).save(&machine);
    let id = machine.read(&["intent"])["requests"][0]["id"].as_str().unwrap().to_owned();
    let ungraded = machine.read(&["intent", "draft", &id[..5]]);
    assert!(ungraded["flags"][0].as_str().unwrap().starts_with("nothing grades it yet"));
    assert!(!machine.repo.path.join(".loopgauge/tasks.yaml").exists());

    let append =
        on_logs(&["intent", "draft", &id, "--check", "grep -qx right answer-1", "--append"]);
    machine.text(&append);
    let prompt = "Write answer-1: \"right\" # no less\n\nActually, in small letters";
    assert_eq!(
        fields(&machine.json(&["tasks", "list"])["tasks"], &["id", "prompt", "base"]),
        json!([[format!("request-{id}"), prompt, machine.repo.head()]])
    );
    machine.text(&["tasks", "check"]);
    machine.refuses(&append, "already");
    machine.refuses(&on_logs(&["intent", "draft", "x"]), "there is no request `x`");
}
