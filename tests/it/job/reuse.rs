//! Attempts outlive their jobs.

use serde_json::{Value, json};

use crate::support::every::Every;
use crate::support::mock::{Mock, agent_program};
use crate::support::project::*;

fn paid(report: &Value) -> Vec<&Value> {
    attempts(report).iter().filter(|attempt| attempt["reused"] == false).collect()
}

#[test]
fn a_second_job_pays_only_for_what_is_new() {
    let mock = answering(|_, _| "right");
    let project = Project::new(3, &mock);
    let first = project.json(&["optimize"]);
    project.repo.commit("Keep the settings and the policy", &[]);
    let second = project.json(&["optimize", "--budget", "0.0001", "--seed", "7"]);
    assert_eq!(
        (&second["spendUsd"], attempts(&second).len(), mock.requests().len()),
        (&json!(0.0), 6, 12)
    );
    assert_eq!(
        policy(&second, CHEAP)["costPerSuccessUsd"],
        policy(&first, CHEAP)["costPerSuccessUsd"]
    );

    let third = project.json(&["optimize", "--candidate", "claude-sonnet-5"]);
    assert!(
        paid(&third).len() == 3
            && paid(&third).iter().every(|attempt| attempt["model"] == "claude-sonnet-5")
    );
    project.repo.commit("Change the code", &[("README.md", "Other answers.\n")]);
    assert_eq!(paid(&project.json(&["optimize"])).len(), 6);
}

#[test]
fn break_even_counts_what_reused_attempts_cost() {
    let mock = crate::adopt::fixtures::outdoing(TEACHER);
    let project = Project::new(8, &mock);
    let first = project.json(&["optimize"]);
    project.repo.commit("Keep the settings and the policy", &[]);
    let second = project.json(&["optimize"]);
    assert_eq!(second["spendUsd"], 0.0);
    assert_eq!(second["savings"]["evidenceCostUsd"], first["spendUsd"]);
    assert!(number(&first["savings"]["breakEvenRuns"]) > 0.0);
    assert_eq!(second["savings"]["breakEvenRuns"], first["savings"]["breakEvenRuns"]);
}

#[test]
fn new_checks_and_prices_regrade_and_reprice_without_changing_the_earlier_job() {
    let mock = answering(|_, _| "right");
    let project = Project::new(1, &mock);
    let first = project.json(&["optimize"]);
    let samples =
        json!([{"id": "renamed", "prompt": "Write answer-0.", "check": "grep -qx other answer-0"}]);
    let project = project
        .with("task.samples", samples)
        .with("providers.anthropic.priceMultiplier", json!(0.5));
    let second = project.json(&["optimize"]);
    assert_eq!(mock.requests().len(), 4);
    for new in attempts(&second) {
        let old = attempts(&first).iter().find(|old| old["id"] == new["id"]).unwrap();
        assert_eq!(
            (&old["success"], &new["success"], &new["task"]),
            (&json!(true), &json!(false), &json!("renamed"))
        );
        assert!(
            (number(&new["comparedCostUsd"]) * 2.0 - number(&old["comparedCostUsd"])).abs() < 1e-8
        );
    }
    assert_eq!(project.json(&["report", "--job", first["jobId"].as_str().unwrap()]), first);
}

#[test]
fn two_tasks_that_start_alike_get_attempts_of_their_own() {
    let mock = answering(|_, _| "right");
    let twin =
        |id| json!({"id": id, "prompt": "Write answer-0.", "check": "grep -qx right answer-0"});
    let report = Project::new(0, &mock)
        .with("task.samples", json!([twin("a"), twin("b")]))
        .json(&["optimize"]);
    assert_eq!(paid(&report).len(), 4);
}

#[test]
fn two_jobs_at_once_pay_for_each_attempt_once() {
    let mock = Mock::start(|seen| write_answer(seen, "right").delayed(50));
    let project = Project::new(3, &mock);
    let jobs = [(); 2].map(|()| project.start(&["optimize", "--json"]));
    let reports = jobs.map(|job| Ran::from(job.wait_with_output().unwrap()).json());
    assert!(
        reports
            .iter()
            .every(|report| report["status"] == "completed" && policy(report, CHEAP)["tasks"] == 3)
    );
    assert_eq!(mock.requests().len(), 12);
    assert!(
        (reports.iter().map(|report| number(&report["spendUsd"])).sum::<f64>() - mock.bill()).abs()
            < 1e-6
    );
}

#[test]
fn another_agent_command_shares_no_attempt() {
    let mock = answering(|_, _| "right");
    let agent = |flag| json!({"kind": "command", "command": [agent_program(), flag]});
    let project = Project::new(1, &mock).with("agent", agent("--stream"));
    project.json(&["optimize"]);
    assert_eq!(
        paid(&project.with("agent", agent("--max-tokens=500")).json(&["optimize"])).len(),
        2
    );
}

#[test]
fn attempts_of_an_older_agent_are_taken_only_on_request_and_prove_nothing() {
    let mock = answering(|_, _| "right");
    let project = Project::new(1, &mock);
    project.json(&["optimize"]);
    let age = || {
        let database =
            rusqlite::Connection::open(project.repo.path.join(".loopgauge/loopgauge.db")).unwrap();
        database.execute("UPDATE attempts SET agent_version = '0.0', attempt = json_set(attempt, '$.agentVersion', '0.0')", ()).unwrap();
    };
    age();
    let older = project.json(&["optimize", "--reuse-older"]);
    assert!(
        paid(&older).is_empty() && older["warnings"].to_string().contains("nothing can be proven")
    );
    assert_eq!(paid(&project.json(&["optimize"])).len(), 2);
}
