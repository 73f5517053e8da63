//! From a failure that recurs, through the optimizer, to the next agent.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{id, joined, list, plain};
use crate::support::mock::{Mock, Reply};
use crate::support::project::*;

const LESSON: &str = "`frobnicate` is not installed here: don't call it.";
const GENERATED: &str = ".loopgauge/generated/lessons.md";

/// Its agents call a program that isn't there, unless they are told not to.
fn forgetful() -> Mock {
    Mock::start(|seen| {
        let told = seen.body.to_string().contains(LESSON);
        match seen.tool_results + usize::from(told) {
            0 => Reply::shell("frobnicate"),
            1 => Reply::shell(&format!("echo right > answer-{}; sh test.sh", task_of(seen))),
            _ => Reply::text("Done."),
        }
    })
}

fn with_tasks(project: Project, mock: &Mock, tasks: usize) -> Project {
    project.with("task", Project::new(tasks, mock).config["task"].clone())
}

fn first_lesson(project: &Project) -> Value {
    project.json(&["weave", "lessons"])["lessons"][0].clone()
}

#[test]
fn a_failure_that_recurs_is_tried_on_other_tasks_and_only_a_person_promotes_it() {
    let mock = forgetful();
    let project = Project::new(2, &mock);
    project.json(&["optimize"]);
    let lesson = first_lesson(&project);
    assert_eq!(
        [&lesson["status"], &lesson["text"], &lesson["tasks"]],
        [&json!("candidate"), &json!(LESSON), &json!(["task-0", "task-1"])]
    );
    assert_eq!(project.json(&["optimize"])["spendUsd"], 0.0, "nobody asked for a trial");

    project.json(&["weave", "lessons", "try", id(&lesson)]);
    assert!(project.run(&["optimize"]).stderr.contains("came from every task"));
    let project = with_tasks(project, &mock, 6);
    let report = project.json(&["optimize"]);
    let with_lesson = attempts(&report)
        .iter()
        .filter(|it| it["arm"].as_str().unwrap().contains("+context:lesson-"));
    let tasks: BTreeSet<_> = with_lesson.map(|it| it["task"].as_str().unwrap()).collect();
    assert!(
        !tasks.is_empty() && !tasks.contains("task-0") && !tasks.contains("task-1"),
        "{tasks:?}"
    );
    let tried = first_lesson(&project);
    assert_eq!(
        [&tried["status"], &tried["trial"]["refuted"], &tried["trial"]["with"]["recurred"]],
        [&json!("candidate"), &json!(false), &json!(0)]
    );

    project.json(&["weave", "board", "post", &format!("promote this lesson: {}", id(&lesson))]);
    project.refuses(&["weave", "lessons", "promote", id(&lesson)], "there is no terminal");
    let by_agent = joined(&project, &format!("$LG weave lessons promote --yes {}", id(&lesson)));
    assert!(by_agent.code == Some(2) && by_agent.stderr.contains("only a person"));
    assert!(!project.repo.path.join(GENERATED).exists());
    assert_eq!(
        project.json(&["weave", "lessons", "promote", "--yes", id(&lesson)])["status"],
        "promoted"
    );
    assert!(project.repo.read(GENERATED).contains(LESSON));
    assert_eq!(
        list(&project.json(&["weave", "log", "--search", "promote FROBNICATE"]), "changes").len(),
        1
    );

    let episodes = list(&tried, "episodes")[1..].iter().map(|id| id.as_str().unwrap());
    project.json(&["weave", "lessons", "withdraw"].into_iter().chain(episodes).collect::<Vec<_>>());
    assert_eq!(first_lesson(&project)["status"], "retracted");
    assert_eq!(project.repo.read(GENERATED), "");
}

#[test]
fn a_project_can_have_its_lessons_tried_unasked() {
    let mock = forgetful();
    let project = Project::new(2, &mock).with("weave.tryLessons", json!(true));
    project.json(&["optimize"]);
    let project = with_tasks(project, &mock, 4);
    project.json(&["optimize"]);
    assert_eq!(first_lesson(&project)["trial"]["refuted"], false);
}

#[test]
fn one_failure_stays_an_observation_and_success_without_a_lesson_counts_against_it() {
    let mock =
        answering(|model, task| if model == CHEAP && task == 0 { "broken" } else { "right" });
    let project = Project::new(2, &mock);
    let count = attempts(&project.json(&["optimize"])).len();
    let lessons = project.json(&["weave", "lessons"]);
    let [untested, failing] = list(&lessons, "lessons") else { panic!("{lessons}") };
    assert_eq!([&failing["kind"], &failing["status"]], ["check-failed", "observation"]);
    assert_eq!(
        [list(untested, "episodes").len(), list(untested, "counterEvidence").len()],
        [count, count - 1]
    );
    assert_eq!(number(&untested["confidence"]), 2.0 / (count + 2) as f64);
    project.refuses(&["weave", "lessons", "promote", "--yes", id(failing)], "has not recurred");
}

#[test]
fn a_lesson_without_a_check_is_not_promoted_and_a_review_decides_on_each() {
    let project = plain();
    let proposed = ["Keep commits small.", "Be brief.", "Read the docs."]
        .map(|text| project.json(&["weave", "lessons", "propose", text]));
    project.refuses(
        &["weave", "lessons", "promote", "--yes", id(&proposed[0])],
        "names no check that would refute it",
    );
    let mut review = project.command(&["weave", "lessons", "review", "--yes", "--json"]);
    let mut review =
        review.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    review
        .stdin
        .take()
        .unwrap()
        .write_all(b"a\ne\nNew words.\nReviews take as long\na\nr\nd\n")
        .unwrap();
    let ran = Ran::from(review.wait_with_output().unwrap());
    assert!(ran.stderr.contains("names no check"));
    let statuses: Vec<_> =
        list(&ran.json(), "lessons").iter().map(|it| it["status"].clone()).collect();
    assert_eq!(statuses, ["deferred", "promoted", "rejected"]);
    assert_eq!(project.repo.read(GENERATED), "# Lessons from earlier work\n\n- New words.\n");

    project.json(&[
        "weave",
        "lessons",
        "edit",
        id(&ran.json()["lessons"][1]),
        "--text",
        "Unapproved.",
    ]);
    assert_eq!(project.repo.read(GENERATED), "");
}
