//! `catalog`, which needs no project.

use serde_json::json;

use crate::support::project::*;
use crate::support::repo::Repo;

#[test]
fn an_update_from_a_file_adds_its_models() {
    let project = Project::bare(Repo::empty());
    let price = |model: &str| {
        let listing = project.json(&["catalog"]);
        listing["models"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["id"] == model)
            .map(|row| number(&row["inputPerMillionUsd"]))
    };
    assert_eq!((price(TEACHER), price("claude-opus-9")), (Some(5.0), None));
    let model = |id: &str| json!({"id": id, "match": {"equals": id}, "prices": {"input_mtok": 7, "output_mtok": 35}});
    let data = json!([{"id": "anthropic", "models": [model("claude-opus-9")]}, {"id": "openai", "models": [model("gpt-9")]}]);
    project.repo.write("data.json", data.to_string()).write("other.json", "{}");
    project.text(&["catalog", "update", "--from", "data.json"]);
    project.refuses(&["catalog", "update", "--from", "other.json"], "not genai-prices data");
    assert_eq!((price(TEACHER), price("claude-opus-9")), (Some(5.0), Some(7.0)));
}
