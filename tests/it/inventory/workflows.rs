//! Cold writes, and the workflows that the manual gives.

use std::process::Command;

use serde_json::json;

use super::fixtures::*;
use crate::support::project::number;
use crate::support::real::installed;

const WORKFLOW: &str = "
on: push
jobs:
  review:
    steps:
      - uses: actions/checkout@v5
      - uses: someone/ask-for-input@v1
        with: { prompt: No agent reads this. }
      - uses: anthropics/claude-code-action@v1
        with:
          claude_args: --max-turns 5 --model claude-haiku-4-5
          prompt: |
            Review the change.
      - uses: openai/codex-action@v1
        with: { prompt: Mend it. }
      - run: |
          # claude -p is called below
          cat task.txt | claude --model opus -p
      - run: npm install @anthropic-ai/claude-code && mkdir -p out
";

#[test]
fn a_cold_write_is_what_the_steps_agent_always_loads_and_its_prompt() {
    let project = with(&[("CLAUDE.md", &filler(10_000)), (".github/workflows/ci.yml", WORKFLOW)]);
    let inventory = project.json(&["inventory"]);
    let (writes, prompts) =
        (&inventory["coldWrites"], ["Review the change.\n", "Mend it."].map(tokens));
    assert_eq!(each(writes, "tokens"), [10_000 + prompts[0], prompts[1], 10_000]);
    assert_eq!(each(writes, "agent"), ["claude-code", "codex", "claude-code"]);
    // Haiku 4.5 writes a million tokens to its cache for $1.25.
    assert!((number(&writes[0]["costUsd"]) - (10_000 + prompts[0]) as f64 * 1.25e-6).abs() < 1e-9);
    assert!(writes[1]["costUsd"].is_null() && writes[2]["promptTokens"].is_null());
    assert!(writes[2]["model"].as_str().unwrap().starts_with("claude-opus-"));
    assert!(number(&writes[2]["costUsd"]) > number(&writes[0]["costUsd"]));
    assert_eq!(each(writes, "modelAssumed"), [false, false, true]);
    assert_eq!(
        inventory["totals"]["byKind"],
        json!({"instructions": 10_000, "workflow-prompt": prompts[0] + prompts[1]})
    );
}

#[test]
#[ignore = "needs .ci/setup-actionlint"]
fn the_manuals_workflows_pass_actionlint_and_name_real_flags() {
    let project = with(&[]);
    for name in ["action", "inventory", "review", "usage", "advisor", "new-models"] {
        let file = format!("{}/docs/workflows/{name}.yml", env!("CARGO_MANIFEST_DIR"));
        let file = std::fs::read_to_string(file).unwrap();
        let (path, text) = file.strip_prefix("# ").unwrap().split_once('\n').unwrap();
        project.repo.write(path, text);
        let calls = text.lines().filter_map(|line| line.split_once(" loopgauge ")).map(|it| it.1);
        for call in calls {
            let help = project.text(&[call.split(' ').next().unwrap(), "--help"]);
            assert!(
                call.split(' ').all(|word| !word.starts_with("--") || help.contains(word)),
                "{call}"
            );
        }
    }
    project.repo.write(
        ".github/workflows/own-release.yml",
        include_str!("../../../.github/workflows/release.yml"),
    );
    project.repo.write(
        ".github/workflows/own-macos.yml",
        include_str!("../../../.github/workflows/macos.yml"),
    );
    let mut actionlint = Command::new(installed("actionlint/bin/actionlint"));
    let output = actionlint.arg("-verbose").current_dir(&project.repo.path).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("0 errors in 7 files"), "{said}");
}
