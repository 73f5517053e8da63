//! Whole jobs with default settings, through the meter, on recorded outcomes of real models.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::mock::{Counts, Mock, Reply, agent_program};
use crate::support::project::*;

const TASKS: usize = 40;
const MODELS: [&str; 3] = ["claude-opus-5", "claude-opus-4-8", "claude-sonnet-5"];
const OUTPUT_LIMIT: u64 = 128_000;

#[derive(Clone, Deserialize)]
struct Run {
    task: String,
    arm: String,
    success: u8,
    cost_usd: f64,
}

/// By arm, the first recorded run of each task that every arm has.
fn recordings() -> Vec<BTreeMap<String, Run>> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/data/outcomes/efforts.csv");
    let mut by_task: BTreeMap<String, BTreeMap<String, Run>> = BTreeMap::new();
    for run in csv::Reader::from_path(path).unwrap().deserialize() {
        let run: Run = run.unwrap();
        by_task.entry(run.task.clone()).or_default().entry(run.arm.clone()).or_insert(run);
    }
    let arms = by_task.values().map(BTreeMap::len).max().unwrap();
    by_task.into_values().filter(|runs| runs.len() == arms).collect()
}

/// Writes the recorded result, and bills the recorded cost as output over as many requests as it takes.
fn playing_back() -> Mock {
    let recordings = recordings();
    let mock = Mock::start(move |seen| {
        let arm = format!("{}@{}", seen.model, seen.effort.as_ref().unwrap());
        let run = &recordings[task_of(seen)][&arm];
        let per_million = if seen.model.contains("opus") { 25.0 } else { 10.0 };
        let tokens = (run.cost_usd / per_million * 1e6) as u64;
        let requests = tokens / OUTPUT_LIMIT + 2;
        let word = if run.success == 1 { "right" } else { "wrong" };
        let reply = match requests - seen.tool_results as u64 {
            1 => Reply::text("Done."),
            _ => Reply::shell(&format!("echo {word} > answer-{}", task_of(seen))),
        };
        reply.usage(Counts::plain(0, tokens / requests))
    });
    mock.listing(&MODELS)
}

fn job(model: &str, effort: &str, budget: &str) -> Value {
    let mock = playing_back();
    let command = json!([agent_program(), format!("--max-tokens={OUTPUT_LIMIT}")]);
    let project = Project::new(TASKS, &mock)
        .with("agent", json!({"kind": "command", "command": command}))
        .with_only_a_teacher(model, Some(effort));
    let report = project.json(&["optimize", "--budget", budget, "--jobs", "1"]);
    println!("{}", project.text(&["report"]));
    assert_spend_is_bill(&report, &mock);
    let teacher = format!("{model}@{effort}");
    assert!(
        !attempts(&report).iter().any(|it| it["arm"] == teacher && it["ending"] == "over-limit")
    );
    report
}

#[test]
#[ignore = "needs ../shared"]
fn from_sonnet_at_high_effort_a_job_selects_the_dearer_opus_at_a_lower_one() {
    let report = job("claude-sonnet-5", "high", "300");
    let selected = report["selected"].as_str().unwrap();
    let lower = ["claude-opus-5@low", "claude-opus-5@medium"];
    assert!(lower.iter().any(|arm| selected.starts_with(arm)), "{selected}");
}

#[test]
#[ignore = "needs ../shared"]
fn from_opus_at_its_highest_effort_a_job_tries_high() {
    let report = job("claude-opus-5", "max", "480");
    let tried: BTreeSet<_> = attempts(&report).iter().filter_map(|it| it["arm"].as_str()).collect();
    assert!(tried.contains("claude-opus-5@high"), "{tried:?}");
}
