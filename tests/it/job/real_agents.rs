//! Whole jobs with the real Claude Code and Codex.

use std::collections::BTreeSet;

use serde_json::json;

use super::providers::{OTHER_KEY, assert_no_file_has_a_key, assert_spend_is_both_bills};
use crate::support::project::*;
use crate::support::real::{claude_code, codex, offline};

fn job_and_run(
    kind: &str,
    program: String,
    provider: &str,
    [teacher, cheap]: [&str; 2],
    fragment: &str,
) {
    let mock = answering(|_, _| "right");
    let agent = json!({"kind": kind, "command": [program]});
    let project =
        Project::new(2, &mock).with("agent", agent).with_models(provider, teacher, &[cheap]);
    let before = project.repo.fingerprint();
    let report = project.json(&["optimize"]);
    assert!(attempts(&report).iter().all(|attempt| attempt["success"] == true), "{report:#}");
    assert_spend_is_bill(&report, &mock);
    let best = report["bestDirect"].as_str().unwrap().split(['@', '+']).next().unwrap();
    assert!(project.repo.read(&format!(".loopgauge/generated/{fragment}")).contains(best));
    let patch = project.text(&["run", "--policy", cheap, "--prompt", "Write answer-9."]);
    assert!(project.repo.fingerprint() == before && project.leftovers().is_empty());
    project.repo.apply(&patch);
    assert_eq!(project.repo.read("answer-9"), "right\n");
}

#[test]
#[ignore = "needs .ci/setup-agents"]
fn claude_code_goes_from_a_job_to_a_patch() {
    offline(|| {
        job_and_run("claude-code", claude_code(), "anthropic", [TEACHER, CHEAP], "settings.json")
    });
}

#[test]
#[ignore = "needs .ci/setup-agents"]
fn codex_goes_from_a_job_to_a_patch() {
    offline(|| {
        job_and_run("codex", codex(), "openai", ["gpt-5.6-sol", "gpt-5.6-luna"], "config.toml")
    });
}

#[test]
#[ignore = "needs .ci/setup-agents"]
fn claude_code_sends_each_arms_effort_and_shows_the_teachers_own() {
    offline(|| {
        let mock = answering(|_, _| "right").listing(&[TEACHER, "claude-opus-5"]);
        let project = Project::new(3, &mock)
            .with("agent", json!({"kind": "claude-code", "command": [claude_code()]}))
            .with_only_a_teacher(TEACHER, None)
            .with("optimization.noImprovementLimit", json!(1));
        let report = project.json(&["optimize"]);
        assert_spend_is_bill(&report, &mock);
        let mut named = BTreeSet::new();
        for attempt in attempts(&report) {
            let arm = attempt["arm"].as_str().unwrap().split('+').next().unwrap();
            assert_ne!(arm, format!("{TEACHER}@high"), "that is the teacher itself");
            let (model, effort) = arm.split_once('@').unwrap_or((TEACHER, "high"));
            assert_eq!(attempt["effort"], effort, "{arm}");
            named.insert((model.to_owned(), Some(effort.to_owned())));
        }
        let sent = mock.requests().into_iter().map(|seen| (seen.model, seen.effort));
        assert_eq!(sent.collect::<BTreeSet<_>>(), named);
        assert!(named.len() >= 3, "{named:?}");
    });
}

#[test]
#[ignore = "needs .ci/setup-agents"]
fn one_job_compares_claude_code_with_codex_and_keeps_the_settings_of_both() {
    offline(|| {
        let (anthropic, openai) =
            (answering(|_, _| "right"), answering(|_, _| "right").keyed(OTHER_KEY));
        let candidate = json!({"provider": "openai", "model": "gpt-5.6-luna", "agent": "codex"});
        let mut project = Project::new(2, &anthropic)
            .with("agent", json!({"kind": "claude-code", "command": [claude_code()]}))
            .with("agents.codex.command", json!([codex()]))
            .with("providers.allowedProviders", json!(["anthropic", "openai"]))
            .with("providers.roles.candidates", json!([candidate]));
        project.variables.extend([
            ("OPENAI_BASE_URL", openai.openai_url()),
            ("OPENAI_API_KEY", OTHER_KEY.into()),
        ]);
        let report = project.json(&["optimize"]);
        assert!(attempts(&report).iter().all(|attempt| attempt["success"] == true), "{report:#}");
        assert!(attempts(&report).iter().any(|it| it["arm"] == "gpt-5.6-luna+agent:codex"));
        assert_spend_is_both_bills(&report, [&anthropic, &openai]);
        assert_no_file_has_a_key(&project);
        assert!(project.repo.read(".loopgauge/generated/settings.json").contains(TEACHER));
        assert!(project.repo.read(".loopgauge/generated/config.toml").contains("gpt-5.6-luna"));
    });
}
