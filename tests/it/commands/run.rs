//! `run`: new work.

use serde_json::json;

use crate::support::mock::{Mock, Reply};
use crate::support::project::*;

#[test]
fn the_patch_goes_to_stdout_or_a_file_and_git_applies_it() {
    let mock = answering(|_, _| "right");
    let project = Project::new(1, &mock);
    project.refuses(&["run", "--prompt", "Write answer-5."], "no job yet");
    let (job, before) = (project.json(&["optimize"]), project.repo.fingerprint());
    let ran = project.run(&["run", "--prompt", "Write answer-5."]);
    assert!(ran.stderr.starts_with("This spends at most $6.00"), "{}", ran.stderr);
    assert!(project.repo.fingerprint() == before);
    project.repo.apply(&ran.stdout);
    assert_eq!(project.repo.read("answer-5"), "right\n");

    let billed = mock.bill();
    let run = project.json(&["run", "--prompt", "Write answer-6.", "--out", "../six.patch"]);
    assert_eq!(run["patch"], project.repo.read("../six.patch"));
    assert!((number(&run["costUsd"]) - (mock.bill() - billed)).abs() < 1e-6);
    assert_eq!(project.json(&["report"]), job, "a run is no part of the job");
    project.refuses(&["run", "--prompt", "P", "--out", "absent/x.patch"], "can't write the patch");
    project.refuses(&["run", "--prompt", "P", "--policy", "claude-haiku-45"], "did you mean");
}

#[test]
fn a_teammate_runs_the_committed_policy_without_the_job() {
    let mock = answering(|_, _| "right");
    let project = Project::new(1, &mock);
    project.json(&["optimize"]);
    let teammate = Project::new(0, &mock);
    teammate.repo.write(
        ".loopgauge/generated/policy.json",
        project.repo.read(".loopgauge/generated/policy.json"),
    );
    for flags in [&[][..], &["--policy", ".loopgauge/generated/policy.json"]] {
        assert_eq!(
            teammate.json(&[&["run", "--prompt", "Write answer-5."], flags].concat())["success"],
            true
        );
    }
    teammate.repo.write("broken.json", "{\"version\": 1");
    teammate.refuses(&["run", "--prompt", "P", "--policy", "broken.json"], "is no policy");
}

#[test]
fn work_that_fails_the_visible_checks_is_handed_out_and_called_a_failure() {
    let mock = answering(|_, task| if task == 0 { "right" } else { "broken" });
    let project = Project::new(1, &mock);
    project.json(&["optimize"]);
    let ran = project.run(&["run", "--json", "--prompt", "Write answer-5."]);
    assert_eq!((ran.code, &ran.json()["success"]), (Some(1), &json!(false)));
    assert!(ran.json()["patch"].as_str().unwrap().contains("+broken"));
}

#[test]
fn a_last_step_that_changes_nothing_leaves_the_patch_of_the_one_before() {
    let mock = Mock::start(|seen| match (task_of(seen), seen.model == CHEAP) {
        (0, _) => write_answer(seen, "right"),
        (_, true) => write_answer(seen, "broken"),
        (_, false) => Reply::text("I can't."),
    });
    let project = Project::new(1, &mock);
    let job = project.json(&["optimize"]);
    let mut policies = job["policies"].as_array().unwrap().iter();
    let guarded = policies.find(|policy| policy["steps"][1].is_object()).unwrap();
    let policy = guarded["id"].as_str().unwrap();
    let run =
        project.run(&["run", "--json", "--policy", policy, "--prompt", "Write answer-5."]).json();
    assert_eq!((attempts(&run).len(), &run["success"]), (2, &json!(false)));
    assert!(run["patch"].as_str().unwrap().contains("+broken"));
}
