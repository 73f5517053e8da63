//! Reuse keys and arm ids. A changed key makes users pay again.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::fixture::{database, new_project, paying, provider, reports, stored_project, text};
use crate::support::project::{Project, attempts};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    about: String,
    config: Value,
    agent_version: String,
    /// By arm id, the key of its first attempt.
    keys: BTreeMap<String, String>,
}

fn cases() -> Vec<Case> {
    serde_json::from_str(include_str!("369359f/keys.json")).unwrap()
}

/// Files one stored success under each key, and no attempt under any other. Returns their arms by
/// attempt id.
fn plant(project: &Project, case: &Case) -> BTreeMap<String, String> {
    let [finished, _] = reports();
    let successes = attempts(&finished).iter().filter(|attempt| attempt["success"] == true);
    let ids: Vec<&str> = successes.map(|attempt| text(&attempt["id"])).collect();
    assert!(ids.len() >= case.keys.len());
    let database = database(project);
    database.execute("UPDATE attempts SET reuse_key = NULL", ()).unwrap();
    let mut planted = BTreeMap::new();
    for (id, (arm, key)) in ids.into_iter().zip(&case.keys) {
        let sql = "UPDATE attempts SET reuse_key = ?2, agent_version = ?3 WHERE id = ?1";
        database.execute(sql, (id, key, &case.agent_version)).unwrap();
        planted.insert(id.to_owned(), arm.clone());
    }
    planted
}

#[test]
fn an_attempt_under_each_of_the_releases_keys_is_found_by_the_arm_of_that_id() {
    let mock = provider();
    for case in cases() {
        let project = paying(stored_project(), &mock);
        project.repo.write("loop.yaml", case.config.to_string());
        let planted = plant(&project, &case);
        // The stand-ins for agents may fail the job, once it has taken what is stored.
        let report = project.run(&["optimize", "--budget", "0.0001", "--json"]).json();
        let reused = attempts(&report).iter().filter(|attempt| attempt["reused"] == true);
        let found: BTreeMap<String, String> =
            reused.map(|it| (text(&it["id"]).into(), text(&it["arm"]).into())).collect();
        assert_eq!(found, planted, "{}", case.about);
    }
}

#[test]
fn new_attempts_are_stored_under_the_releases_keys() {
    let first_keys = |project: &Project| -> BTreeSet<String> {
        let database = database(project);
        let sql = "SELECT reuse_key FROM attempts WHERE attempt ->> '$.parent' IS NULL";
        let mut query = database.prepare(sql).unwrap();
        let keys = query.query_map((), |row| row.get::<_, String>(0)).unwrap();
        keys.map(Result::unwrap).filter(|key| !key.ends_with(":2")).collect()
    };
    let mock = provider();
    let project = paying(new_project(), &mock);
    project.json(&["optimize"]);
    let written = first_keys(&project);
    assert!(!written.is_empty());
    assert!(written.is_subset(&first_keys(&stored_project())), "{written:?}");
}
