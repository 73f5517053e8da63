//! Jobs on mocks of Bedrock, Vertex and Foundry, which check each route and credential.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::providers::assert_no_file_has_a_key;
use crate::support::mock::{AWS_KEY_ID, AWS_REGION, Failing, KEY, Mock, Reply, agent_program};
use crate::support::project::*;
use crate::support::real::{claude_code, offline};

/// Each with the start of the path that its requests must have.
const CLOUDS: [(&str, &str); 3] = [
    ("bedrock", "/model/eu.anthropic."),
    ("vertex", "/v1/projects/shop/"),
    ("foundry", "/anthropic/v1/messages"),
];

/// With the variables that a user of Claude Code has there.
fn on(cloud: &str, mock: &Mock, agent: Value) -> Project {
    let url = mock.anthropic_url();
    let variables = match cloud {
        "bedrock" => vec![
            ("CLAUDE_CODE_USE_BEDROCK", "1".into()),
            ("ANTHROPIC_BEDROCK_BASE_URL", url),
            ("AWS_REGION", AWS_REGION.into()),
            ("AWS_ACCESS_KEY_ID", AWS_KEY_ID.into()),
            ("AWS_SECRET_ACCESS_KEY", KEY.into()),
        ],
        "vertex" => vec![
            ("CLAUDE_CODE_USE_VERTEX", "1".into()),
            ("ANTHROPIC_VERTEX_BASE_URL", url + "/v1"),
            ("ANTHROPIC_VERTEX_PROJECT_ID", "shop".into()),
            ("CLOUD_ML_REGION", "global".into()),
            ("CLOUDSDK_AUTH_ACCESS_TOKEN", KEY.into()),
        ],
        _ => vec![
            ("CLAUDE_CODE_USE_FOUNDRY", "1".into()),
            ("ANTHROPIC_FOUNDRY_BASE_URL", url + "/anthropic"),
            ("ANTHROPIC_FOUNDRY_API_KEY", KEY.into()),
        ],
    };
    let project = Project::new(1, mock).with("agent", agent).with_models(cloud, TEACHER, &[CHEAP]);
    Project { variables, ..project }
}

/// The first stream on each cloud fails after its opening.
fn each_cloud_runs_a_job(agent: Value) {
    for (cloud, path) in CLOUDS {
        let mock = Mock::start(|seen| match write_answer(seen, "right") {
            reply if seen.number == 0 => reply.failing(Failing::Early),
            reply => reply,
        });
        let project = on(cloud, &mock, agent.clone());
        let report = project.json(&["optimize"]);
        assert!(attempts(&report).iter().all(|it| it["success"] == true), "{cloud} {report:#}");
        assert_spend_is_bill(&report, &mock);
        assert!(mock.requests().iter().all(|seen| seen.path.starts_with(path)), "{cloud}");
        assert_no_file_has_a_key(&project);
    }
}

#[test]
fn an_agent_that_speaks_plain_messages_runs_on_each_cloud() {
    each_cloud_runs_a_job(json!({"kind": "api"}));
    each_cloud_runs_a_job(json!({"kind": "command", "command": [agent_program(), "--stream"]}));
}

#[test]
#[ignore = "needs .ci/setup-agents"]
fn claude_code_edits_a_file_on_each_cloud() {
    offline(|| each_cloud_runs_a_job(json!({"kind": "claude-code", "command": [claude_code()]})));
}

#[test]
fn credentials_from_a_command_are_asked_for_again_when_the_cloud_refuses_them() {
    let has_refused = AtomicBool::new(false);
    let mock = Mock::start(move |seen| {
        match seen.number == 1 && !has_refused.swap(true, Ordering::SeqCst) {
            true => Reply::error(401, "The token has expired"),
            false => write_answer(seen, "right"),
        }
    });
    let mut project = on("vertex", &mock, json!({"kind": "api"}));
    project.variables.last_mut().unwrap().0 = "STORED_TOKEN";
    project.refuses(&["optimize"], "gcloud auth print-access-token");
    let project =
        project.with("providers.vertex.credentials.command", json!("echo expired >&2; false"));
    project.refuses(&["optimize"], "expired");
    let asked = project.beside("asked");
    let command = format!("echo >> {}; echo $STORED_TOKEN", asked.display());
    let project = project.with("providers.vertex.credentials.command", json!(command));
    assert_spend_is_bill(&project.json(&["optimize", "--jobs", "1"]), &mock);
    assert_eq!(std::fs::read_to_string(asked).unwrap(), "\n\n");
}

#[test]
fn a_candidate_on_bedrock_is_served_in_the_teachers_area() {
    let mock = answering(|_, _| "right");
    let project = on("bedrock", &mock, json!({"kind": "api"}));
    let teacher = format!("global.anthropic.{TEACHER}");
    let report = project.with_models("bedrock", &teacher, &[CHEAP]).json(&["optimize"]);
    assert!(mock.requests().iter().all(|seen| seen.path.starts_with("/model/global.")));
    assert_spend_is_bill(&report, &mock);
}

#[test]
#[cfg(target_os = "linux")]
fn a_credentials_file_stays_hidden_in_a_folder_that_agents_may_read() {
    let mock = Mock::start(|seen| match seen.tool_results {
        0 => Reply::shell("cat $SHELF/*"),
        _ => Reply::text("Done."),
    });
    let mut project = on("vertex", &mock, json!({"kind": "api"}));
    let shelf = project.beside("shelf");
    std::fs::create_dir(&shelf).unwrap();
    for (name, text) in [("named", KEY), ("usual", KEY), ("other", "readable")] {
        std::fs::write(shelf.join(name), text).unwrap();
    }
    let path = |name| shelf.join(name).display().to_string();
    project.variables.extend([("SHELF", path("")), ("AWS_SHARED_CREDENTIALS_FILE", path("usual"))]);
    let project = project.with("sandbox", json!({"read": [shelf], "env": ["SHELF"]}));
    project.with("providers.vertex.credentials.file", json!(path("named"))).text(&["optimize"]);
    let seen = mock.requests().into_iter().find_map(|seen| seen.last_result).unwrap();
    assert!(seen.contains("readable") && !seen.contains(KEY), "{seen}");
}

#[test]
fn init_and_doctor_recognise_claude_codes_own_switches() {
    let mock = answering(|_, _| "right");
    for (cloud, _) in CLOUDS {
        let project = on(cloud, &mock, json!({"kind": "api"}));
        let made = project.json(&[
            "init",
            "--force",
            "--provider",
            "anthropic",
            "--model",
            TEACHER,
            "--agent",
            "api",
        ]);
        assert_eq!(made["provider"], cloud);
        let checks = project.run(&["doctor", "--json"]).json()["checks"].clone();
        let key = checks.as_array().unwrap().iter().find(|check| check["name"] == "key").unwrap();
        assert!(
            key["status"] == "ok" && key["message"].as_str().unwrap().starts_with(cloud),
            "{key}"
        );
    }
}
