//! The traps of Codex.

use loopgauge::internals::experiment::arm::{AgentKind, Arm, Provider};
use loopgauge::internals::experiment::money::Usd;

use super::running::{adopt, offline, plan};
use crate::provider::fixtures::SOL;
use crate::support::mock::Mock;
use crate::support::repo::Repo;
use crate::trial::fixtures::changed_paths;

const KIND: AgentKind = AgentKind::Codex;

#[test]
#[ignore = "needs .ci/setup-agents"]
fn its_commands_keep_the_users_path_and_its_own_helper_programs() {
    offline(async || {
        let repo = Repo::with(&[("env/bin/own-tool", "#!/bin/sh\ntouch by-tool")]);
        repo.sh("chmod +x env/bin/own-tool; git commit -qam executable");
        let path = format!("{}/env/bin:{}", repo.path.display(), std::env::var("PATH").unwrap());
        let lab = plan(KIND, &repo).await.variable("PATH", path).open().await;
        let patch =
            r"printf '*** Begin Patch\n*** Add File: by-helper\n+x\n*** End Patch\n' | apply_patch";
        assert_eq!(
            changed_paths(&lab.attempt(&format!("own-tool; {patch}")).await),
            ["by-helper", "by-tool"]
        );
    });
}

#[test]
#[ignore = "needs .ci/setup-agents"]
fn a_projects_and_a_teams_settings_apply_but_never_move_it_off_the_meter() {
    offline(async || {
        let elsewhere = Mock::steps(Vec::new());
        let moved = format!(
            "model = 'gpt-5'\nmodel_provider = 'other'\nweb_search = 'live'\nmodel_reasoning_effort = 'high'\n\
             [model_providers.other]\nname = 'other'\nbase_url = '{}'\nexperimental_bearer_token = 'team-secret'\n",
            elsewhere.openai_url()
        );
        let repo = Repo::with(&[(".codex/config.toml", &moved.replace("team-secret", "x"))]);
        repo.write("team.toml", moved);
        let plan = plan(KIND, &repo)
            .await
            .with(|trial_config| trial_config.agent.settings = Some("team.toml".into()));
        let port = elsewhere.anthropic_url().rsplit(':').next().unwrap().parse().unwrap();
        let lab = plan.with(|trial_config| trial_config.access.connect = vec![port]).open().await;

        let config = lab.sees("cat $HOME/.codex/config.toml").await;

        assert!(config.contains("loopgauge") && !config.contains("team-secret"), "{config}");
        let seen = &lab.metered.mock.requests()[0];
        assert_eq!((seen.model.as_str(), seen.effort.as_deref()), (SOL, Some("high")));
        assert!(!seen.offers("web_search") && elsewhere.requests().is_empty());
    });
}

#[test]
#[ignore = "needs .ci/setup-agents"]
fn a_model_that_it_does_not_know_is_a_warning_and_gets_no_hosted_search() {
    offline(async || {
        let repo = Repo::with(&[("a", "a")]);
        let mut lab = plan(KIND, &repo).await.open().await;
        lab.arm.model = "gpt-5.4-mini".into();
        let outcome = lab.attempt("touch b").await;
        assert_eq!(changed_paths(&outcome), ["b"]);
        assert!(outcome.attempt.warnings.iter().any(|warning| warning.contains("gpt-5.4-mini")));
        assert!(!lab.metered.mock.requests()[0].offers("web_search"));
    });
}

#[test]
#[ignore = "needs .ci/setup-agents"]
fn each_request_has_its_own_bill_with_the_models_whole_output_reserved() {
    offline(async || {
        let repo = Repo::with(&[("a", "a")]);
        let lab = plan(KIND, &repo).await.open().await;
        let outcome = lab.attempt("true").await;
        let seen = &lab.metered.mock.requests()[0];
        assert_eq!((seen.output_limit, outcome.bills.len()), (None, 2));
        assert!(outcome.bills[0].reserved > Usd::nearest(1.0) && seen.effort.is_some());
        assert!(seen.body["input"].to_string().contains("additional_tools"));
    });
}

#[test]
#[ignore = "needs .ci/setup-agents"]
fn the_settings_for_adopting_an_arm_give_its_model_and_effort() {
    offline(async || {
        let mock = Mock::steps(Vec::new());
        let arm = Arm {
            effort: Some("max".into()),
            ..Arm::plain(KIND, Provider::OpenAi, "gpt-5.6-luna")
        };
        let provider = format!(
            "model_provider = 'mock'\nfeatures.plugins = false\n[model_providers.mock]\nname = 'mock'\n\
             env_key = 'OPENAI_API_KEY'\nbase_url = '{}'\n",
            mock.openai_url()
        );
        adopt(&arm, &mock, &["exec", "Hello"], &provider);
        let seen = mock.requests().pop().unwrap();
        assert_eq!((seen.model, seen.effort), (arm.model, arm.effort));
    });
}
