//! `LOOPGAUGE_LOG`.

use crate::support::mock::KEY;
use crate::support::project::*;

fn logging(level: &str) -> (Project, crate::support::mock::Mock) {
    let mock = answering(|_, _| "right");
    let mut project = Project::new(1, &mock);
    project.variables.push(("LOOPGAUGE_LOG", level.into()));
    (project, mock)
}

fn log_lines(ran: &Ran) -> Vec<&str> {
    ran.stderr.lines().filter(|line| line.contains(" INFO ") || line.contains(" DEBUG ")).collect()
}

#[test]
fn each_line_names_its_job_and_attempt_and_none_holds_a_key_or_a_prompt() {
    let (project, _mock) = logging("debug");
    let job = project.run(&["optimize", "--json"]);
    let run = project.run(&["run", "--prompt", "Write answer-5.", "--json"]);
    for (ran, id) in [(job, "jobId"), (run, "runId")] {
        let report = ran.json();
        let job = format!("job={}", report[id].as_str().unwrap());
        let attempt = format!("attempt={}", report["attempts"][0]["id"].as_str().unwrap());
        let lines = log_lines(&ran);
        for step in ["request reserved", "request ended", "a program exited", "attempt graded"] {
            let is_it = |line: &&str| line.contains(step) && line.contains(&attempt);
            assert!(lines.iter().any(is_it), "{step}: {}", ran.stderr);
        }
        for line in lines {
            assert!(line.contains(&job), "{line}");
            for secret in [KEY, "loopgauge-pass-", "answer-"] {
                assert!(!line.contains(secret), "{line}");
            }
        }
    }
}

#[test]
fn it_is_silent_when_off_and_refuses_an_unknown_level() {
    let (project, _mock) = logging("off");
    assert_eq!(log_lines(&project.run(&["optimize"])), [""; 0]);
    logging("loud").0.refuses(&["optimize"], "info, debug or off");
}
