//! The arms of a job whose `loop.yaml` lists none.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::mock::{Mock, agent_program};
use crate::support::project::*;

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect()
}

fn agent_with_medium_by_default() -> Value {
    let with_default = r#"LOOPGAUGE_EFFORT=${LOOPGAUGE_EFFORT:-medium} exec "$0""#;
    json!({"kind": "command", "command": ["sh", "-c", with_default, agent_program()]})
}

#[test]
fn they_are_every_effort_of_the_teachers_model_and_of_a_dearer_one_unless_the_user_lists_some() {
    let mock = answering(|_, _| "right").listing(&["claude-sonnet-5", "claude-opus-5"]);
    let project = Project::new(1, &mock).with_only_a_teacher("claude-sonnet-5", Some("high"));
    let opus = ["low", "medium", "high", "xhigh", "max"].map(|it| format!("claude-opus-5@{it}"));
    let sonnet = ["low", "medium", "xhigh", "max"].map(|it| format!("claude-sonnet-5@{it}"));
    assert_eq!(names(&project.json(&["analyze"])["arms"]), [&opus[..], &sonnet].concat());

    let project = project
        .with("providers.roles.candidates", json!([{"provider": "anthropic", "model": CHEAP}]))
        .with("optimization.reasoningEfforts", json!(["medium"]));
    assert_eq!(names(&project.json(&["analyze"])["arms"]), [CHEAP, "claude-sonnet-5@medium"]);
}

#[test]
fn a_listed_model_that_is_newer_than_the_catalog_runs_at_an_assumed_price_and_the_report_says_so() {
    const NEWER: &str = "claude-sonnet-9";
    let mock = answering(|_, _| "right").listing(&[TEACHER]).alias(NEWER, "claude-sonnet-5-6");
    let project = Project::new(2, &mock)
        .with_only_a_teacher(TEACHER, None)
        .with("optimization.reasoningEfforts", json!([]));
    let report = project.json(&["optimize"]);
    assert!(attempts(&report).iter().any(|it| it["arm"] == NEWER && it["success"] == true));
    assert_spend_is_bill(&report, &mock);
    let marked = format!("the prices of {NEWER} are assumed");
    assert!(report["warnings"].to_string().contains(&marked), "{}", report["warnings"]);
    let run = project.run(&["run", "--policy", NEWER, "--prompt", "Write answer-9."]);
    assert!(run.code == Some(0) && run.stderr.contains(&marked), "{}", run.stderr);
}

#[test]
fn the_effort_that_the_teacher_turns_out_to_run_at_is_not_tried_as_a_candidate() {
    let mock = Mock::start(|seen| write_answer(seen, "right").delayed(20));
    let project = Project::new(3, &mock)
        .with("agent", agent_with_medium_by_default())
        .with_models("anthropic", TEACHER, &[])
        .with("optimization.reasoningEfforts", json!(["low", "medium"]));
    for _new_and_then_reused in 0..2 {
        let report = project.json(&["optimize", "--jobs", "8"]);
        let ran = attempts(&report).iter().map(|it| format!("{} {}", it["arm"], it["effort"]));
        let expected = [format!(r#""{TEACHER}" "medium""#), format!(r#""{TEACHER}@low" "low""#)];
        assert_eq!(ran.collect::<BTreeSet<_>>(), expected.into());
    }
}

#[test]
fn a_candidate_at_its_default_effort_has_the_chance_that_it_has_with_that_effort_named() {
    let mock = answering(|_, _| "right");
    let chance = |effort: Option<&str>| {
        let candidate =
            json!({"provider": "anthropic", "model": "claude-opus-5", "effort": effort});
        let report = Project::new(2, &mock)
            .with("agent", agent_with_medium_by_default())
            .with("providers.roles.candidates", json!([candidate]))
            .json(&["optimize", "--jobs", "1"]);
        number(&report["policies"][1]["probability"])
    };
    assert_eq!(chance(None), chance(Some("medium")));
}
