//! The note that an attempt leaves.

use loopgauge::internals::experiment::task::Task;
use loopgauge::internals::trial::handoff::Handoff;
use serde_json::json;

use super::fixtures::Plan;
use crate::support::repo::Repo;

#[tokio::test]
async fn it_holds_what_the_patch_the_visible_checks_and_the_message_show_and_nothing_hidden() {
    let repo = Repo::with(&[("calc.py", "")]);
    let lab = Plan::new(&repo).await.testing("true").open().await;
    let task = Task { check: Some("false SECRET".into()), ..lab.task() };
    let script = r"printf 'def sub(a, b):\n    return _go(a, b)\ndef _go(a, b): pass\n' > calc.py; touch app.toml seed.sql
        printf '## Summary\n\nAdded sub.\n\n- calc.py: subtraction\n\n**Remaining:**\n\n- floats\n- docs\n\nBye.'";

    let note = lab.grading(&task, &lab.sound(&task).await, script).await.handoff;

    let added = |path| json!({"path": path, "change": "added", "linesAdded": 0, "linesRemoved": 0, "purpose": null});
    let calc = json!({"path": "calc.py", "change": "modified", "linesAdded": 3, "linesRemoved": 0, "purpose": "calc.py: subtraction"});
    let expected = json!({
        "schema": "loopgauge.handoff.v1",
        "summary": "Added sub.",
        "changedFiles": [added("app.toml"), calc, added("seed.sql")],
        "publicInterfaces": [{"path": "calc.py", "declaration": "def sub(a, b)"}],
        "identifiers": ["_go", "sub"],
        "conventions": null,
        "dataRecords": ["seed.sql"],
        "verification": [{"command": "true", "passed": true}],
        "changedSettings": ["app.toml"],
        "unfinishedWork": ["floats", "docs"],
    });
    assert_eq!(json!(note), expected);
}

/// `UPDATE_SCHEMA=1` writes it anew.
#[test]
fn the_published_schema_is_the_notes_own() {
    let schema = format!("{:#}\n", json!(schemars::schema_for!(Handoff)));
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/handoff.schema.json");
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(path, &schema).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), schema);
}
