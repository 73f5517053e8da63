//! `analyze`.

use serde_json::json;

use crate::support::project::*;

#[test]
fn it_writes_and_spends_nothing_and_prices_the_candidates_that_the_provider_lists() {
    let mock = answering(|_, _| "right").listing(&[TEACHER, CHEAP, "claude-fable-5"]);
    let project = Project::new(3, &mock).with(
        "providers",
        json!({"modelDiscovery": {"current": {"provider": "anthropic", "model": TEACHER}}}),
    );
    let analysis = project.json(&["analyze", "--monthly-spend", "1000"]);
    assert!(mock.requests().is_empty() && !project.repo.path.join(".loopgauge").exists());
    assert_eq!(analysis["arms"], json!(["claude-fable-5", CHEAP]));
    // Every rate of the cheap model is a fifth of the teacher's.
    let saving = &analysis["candidates"][1]["saving"];
    assert!(
        (number(&saving["monthlyHighUsd"]) - 800.0).abs() < 0.01
            && (number(&saving["low"]) - 0.45).abs() < 1e-4
    );

    let keyless = Project { variables: Vec::new(), ..project }.json(&["analyze"]);
    assert!(
        keyless["warnings"].to_string().contains("come from the catalog")
            && keyless["candidates"][1].is_object()
    );
}

#[test]
fn more_tasks_make_a_switch_likelier_and_a_hopeless_job_gets_a_warning() {
    let mock = answering(|_, _| "right");
    let chance = |tasks| {
        number(&Project::new(tasks, &mock).json(&["analyze"])["outlook"]["switchProbability"])
    };
    assert!(chance(1) < 0.2 && chance(30) > 0.4, "{} {}", chance(1), chance(30));
    assert!(
        Project::new(1, &mock).run(&["optimize"]).stderr.contains("can hardly end in a switch")
    );
}

#[test]
fn a_projects_own_attempts_replace_the_assumed_cost() {
    let mock = answering(|_, _| "right");
    let project = Project::new(1, &mock);
    let report = project.json(&["optimize", "--jobs", "1"]);
    assert_eq!(
        project.json(&["analyze"])["outlook"]["teacherAttemptUsd"],
        report["attempts"][0]["costUsd"]
    );
}
