//! An agent that changes while a job runs.

use serde_json::json;

use crate::support::mock::agent_program;
use crate::support::project::*;

#[test]
fn attempts_of_an_agent_that_was_edited_in_mid_job_are_noticed_and_not_reused() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("agent.sh");
    let text = format!("exec {} \"$@\"\n", agent_program().display());
    std::fs::write(&script, &text).unwrap();
    let (edited, original) = (script.clone(), text.clone());
    let mock = answering(move |model, _| {
        if model == CHEAP {
            std::fs::write(&edited, format!("{original}# updated\n")).unwrap();
        }
        "right"
    });
    let project = Project::new(2, &mock)
        .with("agent", json!({"kind": "command", "command": ["sh", script]}))
        .with("sandbox.read", json!([agent_program()]));
    let report = project.json(&["optimize", "--jobs", "1"]);
    let warnings = report["warnings"].to_string();
    assert!(
        warnings.contains("as edited") && warnings.contains("nothing can be proven"),
        "{warnings}"
    );

    std::fs::write(&script, &text).unwrap();
    let again = project.json(&["optimize", "--jobs", "1"]);
    let reused = |arm| attempts(&again).iter().any(|it| it["arm"] == arm && it["reused"] == true);
    assert!(reused(TEACHER) && !reused(CHEAP));
}
