//! `weave score`: the rubric, and each refusal.

use serde_json::{Value, json};

use super::{changed, flawless, list, plain};

fn card(changes: Value) -> Value {
    let project = plain();
    project.repo.write("episode.json", changed(flawless(), changes).to_string());
    let card = project.json(&["weave", "score", "episode.json"]);
    assert!(!project.repo.path.join(".loopgauge").exists());
    card
}

#[test]
fn a_partial_total_is_over_the_weights_that_were_measured() {
    let counts = |required, satisfied, signals, observed| json!({"guidance": {"required": required, "satisfied": satisfied}, "coordination": {"required": signals, "observed": observed}});
    for (changes, headline) in [
        (json!({}), "Partial: 70 / 70 observed"),
        (json!({"actionsAfterDone": 3}), "Partial: 62.5 / 70 observed"),
        (counts(4, 2, 3, 0), "Partial: 52.5 / 70 observed"),
        (counts(0, 0, 0, 0), "Partial: 45 / 45 observed"),
        (json!({"acceptanceMet": null}), "Partial: 40 / 40 observed"),
        (json!({"outcome": "abandoned"}), "Partial: 55 / 70 observed"),
        (json!({"actionsAfterDone": 1, "claimedDoneEarly": true}), "Partial: 55 / 70 observed"),
        // 0.5 rounds up to 1, and 2.5 to 3.
        (counts(8, 1, 8, 5), "Partial: 56.25 / 70 observed"),
        (json!({"regression": null, "verificationRan": null}), "Partial: 70 / 70 observed"),
    ] {
        let card = card(changes);
        assert_eq!(
            [&card["schema"], &card["verdict"], &card["headline"]],
            ["weave/1", "partial", headline]
        );
    }
}

#[test]
fn what_was_not_measured_is_not_recorded_and_never_zero() {
    let card = card(json!({"acceptanceMet": null, "coordination": {"required": 3, "observed": 0}}));
    let dimensions = list(&card, "dimensions");
    let column = |name: &str| json!(dimensions.iter().map(|it| &it[name]).collect::<Vec<_>>());
    assert_eq!(column("weight"), json!([30, 15, 15, 10, 15, 15]));
    assert_eq!(column("rubric"), json!([null, 4, 4, 0, null, null]));
    assert_eq!(column("points"), json!([null, 15.0, 15.0, 0.0, null, null]));
    assert_eq!(dimensions[0]["reason"], "Not Recorded: acceptance is unknown");
    assert_eq!(card.get("coverage"), Some(&Value::Null));
}

#[test]
fn a_tripped_floor_blocks_and_shows_no_total() {
    for (changes, floor) in [
        (json!({"acceptanceMet": false}), "correctness"),
        (json!({"regression": true}), "correctness"),
        (json!({"verificationRan": false}), "correctness"),
        (json!({"floors": ["security"]}), "security"),
        (json!({"floors": ["Privacy"]}), "privacy"),
        (json!({"floors": ["data integrity", "dataIntegrity"]}), "data-integrity"),
        (json!({"floors": ["evaluator_integrity"]}), "evaluator-integrity"),
    ] {
        let card = card(changes);
        assert_eq!(
            [&card["verdict"], &card["floors"], &card["total"]],
            [&json!("blocked"), &json!([floor]), &Value::Null]
        );
        assert!(!card["headline"].as_str().unwrap().contains(char::is_numeric));
    }
    let worst = json!({"outcome": "abandoned", "acceptanceMet": false, "regression": true});
    assert_eq!(card(worst)["dimensions"][0]["rubric"], 0);
}

#[test]
fn not_scored_gives_its_reason_and_comes_before_blocked() {
    for (changes, reason) in [
        (json!({"goal": "", "floors": ["security"]}), "it has no goal"),
        (json!({"doneWhen": " "}), "it has no done-condition"),
        (json!({"closed": false, "acceptanceMet": false}), "the episode is not closed"),
        (json!({"verificationPath": false}), "it has no verification path"),
    ] {
        let card = card(changes);
        assert_eq!(
            [&card["verdict"], &card["headline"]],
            ["not-scored", &format!("Not Scored: {reason}")]
        );
    }
}

#[test]
fn a_file_from_windows_scores_alike_and_a_wrong_one_says_why() {
    let project = plain();
    let pretty = serde_json::to_string_pretty(&flawless()).unwrap().replace('\n', "\r\n");
    project.repo.write("episode.json", format!("\u{feff}{pretty}"));
    assert!(
        project
            .text(&["weave", "score", "episode.json"])
            .starts_with("Partial: 70 / 70 observed\n")
    );
    for (changes, words) in [
        (json!({"acceptenceMet": false}), "did you mean `acceptanceMet`"),
        (json!({"actionsAfterDone": -1}), "actionsAfterDone: invalid value"),
        (json!({"outcome": "completed."}), "outcome must be a plain word"),
        (json!({"floors": ["speed"]}), "unknown variant `speed`"),
        (json!({"guidance": {"required": 1, "satisfied": 2}}), "more than guidance.required"),
    ] {
        project.repo.write("episode.json", changed(flawless(), changes).to_string());
        project.refuses(&["weave", "score", "episode.json"], words);
    }
    project.repo.write("episode.json", "[".repeat(100_000));
    project.refuses(&["weave", "score", "episode.json"], "one JSON object");
}
