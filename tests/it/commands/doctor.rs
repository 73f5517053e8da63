//! `doctor`.

use serde_json::json;

use crate::support::every::Every;
use crate::support::mock::{Mock, Reply};
use crate::support::project::*;

#[test]
fn a_sound_project_passes_for_free() {
    let mock = Mock::steps(vec![]);
    let diagnosis = Project::new(1, &mock).json(&["doctor"]);
    let names: Vec<_> =
        diagnosis["checks"].as_array().unwrap().iter().map(|check| &check["name"]).collect();
    assert_eq!(
        names,
        ["repository", "commands", "tasks", "agent", "key", "confinement", "disk", "catalog"]
    );
    assert!(diagnosis["ok"] == true && mock.requests().is_empty());
}

#[test]
fn every_failure_is_found_in_one_run_and_comes_with_its_mend() {
    let mock = Mock::steps(vec![]);
    let mut project = Project::new(1, &mock)
        .with("project.commands.test", json!("echo $((6 * 7)) broke; false"))
        .with("agent", json!({"kind": "command", "command": ["no-such-agent"]}));
    project.variables.push(("ANTHROPIC_API_KEY", "a-wrong-key".into()));
    project.repo.write("unsaved", "");
    let ran = project.run(&["doctor", "--json"]);
    let diagnosis = ran.json();
    let failed: Vec<_> = diagnosis["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["status"] == "failed")
        .collect();
    assert_eq!(
        failed.iter().map(|check| &check["name"]).collect::<Vec<_>>(),
        ["repository", "commands", "agent", "key"]
    );
    assert!(
        ran.code == Some(1)
            && failed.iter().every(|check| check["mend"].is_string())
            && !ran.stdout.contains("a-wrong-key")
    );
    assert!(failed[1]["message"].as_str().unwrap().contains("42 broke"));
}

#[test]
fn a_gateway_that_lists_no_models_is_only_a_warning() {
    let mock = Mock::steps(vec![]);
    let mut project = Project::new(1, &mock).with_models("openai", "gpt-5.4", &["gpt-5-mini"]);
    project.variables.push(("OPENAI_BASE_URL", format!("{}/absent", mock.openai_url())));
    let key = &project.json(&["doctor"])["checks"][4];
    assert!(
        key["status"] == "warning" && key["message"].as_str().unwrap().contains("404"),
        "{key}"
    );
}

#[test]
fn a_probe_sends_one_tiny_request_for_each_model_under_the_ceiling_that_it_shows() {
    let mock = Mock::start(|_| Reply::text("OK"));
    let project = Project::new(1, &mock);
    let analysis = project.text(&["analyze"]);
    let ran = project.run(&["doctor", "--probe", "--json"]);
    assert_eq!(project.text(&["analyze"]), analysis, "a probe is no sample of real work");
    assert!(
        ran.stderr.contains("at most $0.0200, on one tiny request each to 2 models"),
        "{}",
        ran.stderr
    );
    assert_eq!(ran.code, Some(0), "{}", ran.stdout);
    let sent: Vec<_> = mock.requests().into_iter().map(|it| (it.model, it.effort)).collect();
    assert_eq!(sent, [(TEACHER.into(), Some("low".into())), (CHEAP.into(), None)]);
    assert_spend_is_bill(&ran.json(), &mock);
    assert!(mock.bill() < 0.001);
}

#[test]
fn a_probe_finds_a_bad_key_a_missing_model_a_dropped_effort_and_missing_usage() {
    for (reply, words) in [
        (Reply::error(401, "Bad key"), "Bad key"),
        (Reply::error(404, "No such model"), "No such model"),
        (Reply { effort: Some("medium".into()), ..Reply::text("OK") }, "and ran at medium"),
        (Reply { without_usage: true, ..Reply::text("OK") }, "it ended without"),
    ] {
        let mock = Mock::start(move |_| reply.clone());
        let project =
            Project::new(1, &mock).with_models("openai", "gpt-5.6-sol", &["gpt-5.6-luna"]);
        let ran = project.run(&["doctor", "--probe"]);
        assert!(ran.code == Some(1) && ran.stdout.contains(words), "{words}: {}", ran.stdout);
    }
}
