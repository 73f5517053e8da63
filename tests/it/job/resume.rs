//! A job that is stopped, in any way, and goes on.

use std::collections::BTreeMap;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::commands::optimize::never_ending;
use crate::support::every::Every;
use crate::support::mock::{Mock, Reply, Seen};
use crate::support::project::*;

/// Its fifth attempt hangs in a tool, until the flag is cleared.
fn hanging_once() -> (Mock, Arc<AtomicBool>) {
    let hangs = Arc::new(AtomicBool::new(true));
    let flag = hangs.clone();
    let script = move |seen: &Seen| {
        if seen.number >= 8 && flag.load(Ordering::SeqCst) {
            Reply::shell("sleep 600")
        } else {
            write_answer(seen, "right")
        }
    };
    (Mock::start(script), hangs)
}

fn stop_and_resume(stop: impl FnOnce(&Project, &mut Child), code: Option<i32>, status: &str) {
    let (mock, hangs) = hanging_once();
    let project = Project::new(3, &mock);
    let mut job = project.start(&["optimize", "--jobs", "1"]);
    wait_until(|| mock.requests().len() == 9);
    assert_eq!(project.json(&["jobs"])["jobs"][0]["status"], "running");
    project.refuses(&["optimize", "--resume"], "still running");
    stop(&project, &mut job);
    assert_eq!(job.wait().unwrap().code(), code);
    let stopped = project.json(&["report"]);
    assert_eq!(stopped["status"], status);
    assert!(number(&stopped["spendUsd"]) >= mock.bill() - 1e-9);
    project.refuses(&["run", "--prompt", "More"], "selected no policy");

    hangs.store(false, Ordering::SeqCst);
    let report = project.json(&["optimize", "--resume", &stopped["jobId"].as_str().unwrap()[..6]]);
    assert_eq!((&report["jobId"], &report["status"]), (&stopped["jobId"], &json!("completed")));
    let endings: Vec<&Value> = attempts(&report).iter().map(|attempt| &attempt["ending"]).collect();
    assert_eq!(
        endings,
        ["finished", "finished", "finished", "finished", "cut", "finished", "finished"]
    );
    assert_eq!(mock.requests().len(), 13, "six attempts of two requests, and the one that was cut");
    assert!(
        (number(&report["spendUsd"]) - mock.bill()).abs() <= number(&report["unsettledUsd"]) + 1e-6
    );
    assert_eq!(project.leftovers().len(), 0);
}

#[test]
fn after_ctrl_c_no_finished_attempt_is_paid_for_again() {
    stop_and_resume(
        |_, job| kill_process(Pid::from_child(job), Signal::INT).unwrap(),
        Some(130),
        "interrupted",
    );
}

#[test]
fn after_cancel_no_finished_attempt_is_paid_for_again() {
    stop_and_resume(
        |project, _| assert_eq!(project.json(&["cancel"])["status"], "cancelled"),
        Some(130),
        "cancelled",
    );
}

#[test]
fn after_kill_9_no_finished_attempt_is_paid_for_again() {
    stop_and_resume(|_, job| job.kill().unwrap(), None, "interrupted");
}

#[test]
fn kills_in_the_middle_of_requests_forget_no_dollar_and_keep_the_budget() {
    let mock = Mock::start(|_| Reply::text("More.").output_tokens(1_000).delayed(100));
    let project = never_ending(&mock);
    for arguments in [&["--budget", "1.5"][..], &["--resume"]] {
        let (before, mut job) = (
            mock.requests().len(),
            project.start(&[&["optimize", "--jobs", "8"], arguments].concat()),
        );
        wait_until(|| mock.requests().len() >= before + 10);
        job.kill().unwrap();
        job.wait().unwrap();
        assert!(number(&project.json(&["report"])["spendUsd"]) >= mock.bill());
    }
    let report = project.json(&["optimize", "--resume", "--jobs", "8"]);
    assert!(number(&report["unsettledUsd"]) > 0.0);
    assert!(
        mock.bill() <= number(&report["spendUsd"]) && number(&report["spendUsd"]) <= 1.5,
        "{report:#}"
    );
}

#[test]
fn an_attempt_that_was_being_graded_is_graded_again_without_the_agent() {
    let mock = answering(|_, _| "right");
    let project = Project::new(1, &mock);
    let gate = project.beside("gate");
    std::fs::create_dir(&gate).unwrap();
    let wait = format!(
        "test ! -e answer-0 || (cd {}; touch grading; until test -e open; do sleep 0.05; done)",
        gate.display()
    );
    let project =
        project.with("project.commands.test", json!(wait)).with("sandbox.write", json!([gate]));
    let mut job = project.start(&["optimize", "--jobs", "1"]);
    wait_until(|| gate.join("grading").exists());
    job.kill().unwrap();
    job.wait().unwrap();
    std::fs::write(gate.join("open"), "").unwrap();
    let report = project.json(&["optimize", "--resume"]);
    assert_eq!((attempts(&report).len(), mock.requests().len()), (2, 4));
    assert!(
        attempts(&report)
            .iter()
            .every(|attempt| attempt["success"] == true && attempt["reused"] == false)
    );
}

#[test]
fn a_higher_budget_takes_a_finished_job_further() {
    let mock = Mock::start(|seen| write_answer(seen, "right").output_tokens(1_000));
    let project = Project::new(10, &mock);
    let first = project.json(&["optimize", "--budget", "0.3", "--jobs", "1"]);
    assert!(mock.bill() <= 0.3 && number(&policy(&first, CHEAP)["tasks"]) < 10.0);
    project.refuses(&["optimize", "--resume", "--budget", "0.01"], "more than a budget of");
    let second = project.json(&["optimize", "--resume", "--budget", "20"]);
    assert_eq!(
        (&second["budgetUsd"], &policy(&second, CHEAP)["tasks"]),
        (&json!(20.0), &json!(10))
    );
    assert_spend_is_bill(&second, &mock);
    let mut finished: BTreeMap<String, usize> = BTreeMap::new();
    for attempt in attempts(&second).iter().filter(|attempt| attempt["ending"] == "finished") {
        *finished.entry(format!("{} {}", attempt["arm"], attempt["task"])).or_default() += 1;
    }
    assert!(finished.values().every(|count| *count == 1));
}

#[test]
fn no_credit_stops_the_job_with_the_providers_words_and_it_can_go_on() {
    let broke = Arc::new(AtomicBool::new(true));
    let flag = broke.clone();
    let mock = Mock::start(move |seen| match seen.number >= 2 && flag.load(Ordering::SeqCst) {
        true => Reply::error(402, "Your credit balance is too low"),
        false => write_answer(seen, "right"),
    });
    let project = Project::new(2, &mock);
    let ran = project.run(&["optimize", "--json", "--jobs", "1"]);
    assert!(
        ran.code == Some(1) && ran.stderr.contains("credit balance is too low"),
        "{}",
        ran.stderr
    );
    assert_eq!(ran.json()["status"], "failed");
    broke.store(false, Ordering::SeqCst);
    let report = project.json(&["optimize", "--resume"]);
    assert_eq!(
        (&policy(&report, CHEAP)["successRate"], &report["error"]),
        (&json!(1.0), &Value::Null)
    );
    assert_spend_is_bill(&report, &mock);
}

#[test]
fn a_job_is_cancelled_and_resumed_while_its_tasks_are_checked_even_with_a_broken_loop_yaml() {
    let mock = answering(|_, _| "right");
    let project = Project::new(2, &mock);
    let gate = project.beside("gate");
    project.repo.write("../gate/file", "");
    let wait = format!("until test -e {}/open; do sleep 0.1; done", gate.display());
    let project = project.with("project.commands.setup", json!(wait));
    let project = project.with("sandbox.read", json!([gate]));
    let mut job = project.start(&["optimize"]);
    wait_until(|| project.json(&["jobs"])["jobs"][0]["status"] == "running");
    project.repo.write("loop.yaml", "version: [");
    let cancelled = project.json(&["cancel"]);
    assert_eq!(
        (&cancelled["status"], job.wait().unwrap().code()),
        (&json!("cancelled"), Some(130))
    );
    assert_eq!((mock.requests().len(), project.leftovers().len()), (0, 0));

    project.repo.write("../gate/open", "");
    let project = project.with("project.commands.setup", json!("exit 1"));
    project.refuses(&["optimize"], "setup fails");
    let resumed = project.run(&["optimize", "--resume", "--json"]);
    assert!(resumed.stderr.contains("loop.yaml has changed"), "{}", resumed.stderr);
    let report = resumed.json();
    assert_eq!((&report["jobId"], &report["status"]), (&cancelled["jobId"], &json!("completed")));
    assert_spend_is_bill(&report, &mock);
}
