//! Our own work per attempt, beside what a fresh git worktree would cost.
//!
//! Each round is an attempt and its grading, with confinement: an agent that makes two requests
//! and edits one file, a visible test, a hidden file and a `check`. The repositories are synthetic.

#![allow(dead_code, reason = "it uses a part of the tests' builders")]

#[path = "../tests/it/provider/fixtures.rs"]
mod metered;
#[path = "../tests/support/mod.rs"]
mod support;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use loopgauge::internals::experiment::arm::{AgentKind, Arm, Provider};
use loopgauge::internals::experiment::id::random_id;
use loopgauge::internals::experiment::money::Usd;
use loopgauge::internals::experiment::task::{HiddenFile, Task};
use loopgauge::internals::system::git::Checkout;
use loopgauge::internals::trial::order::{Access, AgentSetup, Commands, Order, TrialConfig};
use loopgauge::internals::trial::runner::{TrialRunner, identify};
use support::mock::{Format, Mock, Reply};
use support::repo::Repo;

fn repository(files: usize) -> Repo {
    let repo = Repo::empty();
    for file in 0..files {
        let text: String = (0..40).map(|line| format!("line {line} of file {file}\n")).collect();
        repo.write(&format!("src/{}/{}/{file}.txt", file / 1_000, file / 50), text);
    }
    repo.commit("Start", &[("lib.txt", "broken\n")]);
    repo.git(&["gc", "-q"]);
    repo
}

fn per_attempt(criterion: &mut Criterion) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let agent = AgentSetup {
        kind: AgentKind::Api,
        command: Vec::new(),
        settings: None,
        timeout_ms: 60_000,
        own_description: None,
    };
    let trial_config = TrialConfig {
        commands: Commands { test: Some("true".into()), timeout_ms: 60_000, ..Commands::default() },
        agent,
        other_agents: Vec::new(),
        access: Access { confine: true, ..Access::default() },
        left_out: Vec::new(),
        today: None,
    };
    for files in [50, 20_000] {
        let repo = repository(files);
        let checkout = Checkout::discover(&repo.path).unwrap();
        let script = HiddenFile {
            path: "check.sh".into(),
            content: b"grep fixed lib.txt".into(),
            executable: false,
        };
        let task = Task {
            check: Some("sh check.sh".into()),
            hidden_files: vec![script],
            ..Task::new("task", "Fix it.", &repo.head())
        };
        let mock = Mock::steps(vec![Reply::shell("echo fixed > lib.txt")]);
        let metered = runtime.block_on(metered::MeterFixture::new(Format::Messages, mock));
        let runner =
            runtime.block_on(TrialRunner::open(&checkout, &trial_config, <_>::default())).unwrap();
        let identity = runtime.block_on(identify(&checkout, &trial_config.agent)).unwrap();
        let baseline = runtime.block_on(runner.baseline(&task)).unwrap();
        let attempt_and_grade = async || {
            let order = Order {
                id: random_id(),
                task: task.clone(),
                arm: Arm::plain(AgentKind::Api, Provider::Anthropic, metered.model),
                prompt: task.prompt.clone(),
                cap: Usd::nearest(3.0),
                parent: None,
            };
            let outcome = runner.attempt(&metered.meter, &identity, &order).await;
            let grading = runner.grade(&task, &baseline, &outcome.patch, None).await.unwrap();
            assert!(grading.grade.success(&outcome.attempt.ending));
        };

        let mut group = criterion.benchmark_group(format!("{files} files"));
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        group.bench_function("attempt and grading", |timer| {
            timer.iter(|| runtime.block_on(attempt_and_grade()))
        });
        group.bench_function("git worktree add and remove", |timer| {
            timer.iter(|| {
                repo.sh("git worktree add -q --detach ../w && git worktree remove --force ../w")
            });
        });
    }
}

criterion_group!(benches, per_attempt);
criterion_main!(benches);
