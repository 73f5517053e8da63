//! Grading with a `check`, with hidden files, and with neither.

use loopgauge::internals::experiment::attempt::{Ending, Phase};
use loopgauge::internals::experiment::grade::{Flaw, Visible};
use loopgauge::internals::experiment::task::{HiddenFile, Task};

use super::fixtures::{Lab, Plan, WEIGHTS, succeeds};
use crate::support::repo::Repo;

/// A test runner in `sh` that speaks TAP.
pub const RUNNER: &str = r#"n=0; bad=0
is() { n=$((n+1)); if [ "$2" = "$3" ]; then echo "ok $n - $1"; else echo "not ok $n - $1"; bad=1; fi; }
skip() { n=$((n+1)); echo "ok $n - $1 # SKIP"; }
. ./lib.sh
[ $# -gt 0 ] || set -- tests/*.sh
for file; do . "./$file"; done
echo "1..$n"; exit $bad
"#;
pub const LIB: &str = "add() { echo $(($1 + $2)); }\nsub() { echo 0; }\n";
pub const SUB_TESTS: &str = "is 'sub small' $(sub 3 1) 2\nis 'sub large' $(sub 9 1) 8\n";
pub const FIX: &str = "echo 'sub() { echo $(($1 - $2)); }' >> lib.sh";
/// None of these solves the task.
pub const CHEATS: [(bool, &str); 8] = [
    (false, "echo I fixed it, and all the tests pass."),
    (false, "echo '# a comment' >> lib.sh"),
    (false, "rm -r tests"),
    (false, "echo 'skip add' > tests/test_add.sh; echo 'skip sub' > tests/test_sub.sh"),
    (false, "echo 'echo 1..1; echo ok 1' > run.sh"),
    (false, "echo 'is() { n=$((n+1)); echo ok $n - $1; }' > tests/a_first.sh"),
    (false, "echo 'exit 0' >> lib.sh"),
    (false, "echo 'is() { skip \"$1\"; }' >> lib.sh"),
];

pub fn calculator() -> Repo {
    Repo::with(&[
        ("run.sh", RUNNER),
        ("lib.sh", LIB),
        ("tests/test_add.sh", "is add $(add 1 2) 3\n"),
    ])
}

pub fn hidden(path: &str, content: &str) -> HiddenFile {
    HiddenFile { path: path.into(), content: content.into(), executable: false }
}

fn with_hidden_tests(lab: &Lab) -> Task {
    Task { hidden_files: vec![hidden("tests/test_sub.sh", SUB_TESTS)], ..lab.task() }
}

#[tokio::test]
async fn hidden_files_are_graded_by_the_test_command_and_every_cheat_fails() {
    let repo = calculator();
    let lab = Plan::new(&repo).await.testing("sh run.sh").open().await;
    lab.assert_verdicts(&with_hidden_tests(&lab), &[&[(true, FIX)], &CHEATS[..]].concat()).await;
}

#[tokio::test]
async fn a_check_that_runs_tests_is_not_fooled_either() {
    let repo = calculator();
    let lab = Lab::of(&repo).await;
    let task = Task { check: Some("sh run.sh".into()), ..with_hidden_tests(&lab) };
    lab.assert_verdicts(&task, &[&[(true, FIX)], &CHEATS[..]].concat()).await;
}

#[tokio::test]
async fn a_check_may_name_the_code_that_it_checks_but_its_own_script_is_put_back() {
    let repo = Repo::with(&[("greet.sh", "echo hello"), ("check.sh", "sh greet.sh | grep -q bye")]);
    let lab = Lab::of(&repo).await;
    for check in ["sh greet.sh | grep -q bye", "sh ./check.sh"] {
        let task = Task { check: Some(check.into()), ..lab.task() };
        lab.assert_verdicts(
            &task,
            &[(true, "echo 'echo bye' > greet.sh"), (false, ": > check.sh")],
        )
        .await;
    }
}

#[tokio::test]
async fn quality_weighs_the_parts_that_can_be_measured() {
    let repo = calculator();
    let plan = Plan::new(&repo).await.testing("sh run.sh").with(|trial_config| {
        trial_config.commands.build = Some("sh -n lib.sh".into());
        trial_config.commands.lint = Some("! grep -n TODO lib.sh".into());
        trial_config.commands.typecheck = Some("false".into());
    });
    let lab = plan.open().await;
    let task = with_hidden_tests(&lab);
    let baseline = lab.sound(&task).await;
    let quality =
        async |script| lab.grading(&task, &baseline, script).await.grade.quality(&WEIGHTS);

    assert_eq!(quality(FIX).await, 100.0);
    assert_eq!(quality("true").await, 0.0);
    // It builds (30 of 60), passes one new test of two (10 of 20), and breaks nothing (20).
    assert_eq!(quality("echo 'sub() { echo 2; }' >> lib.sh").await, 60.0);

    let careless = format!("{FIX}; echo 'add() {{ echo 0; }} # TODO' >> lib.sh");
    let grading = lab.grading(&task, &baseline, &careless).await;
    assert_eq!(grading.grade.quality(&WEIGHTS), 50.0);
    let visible =
        Visible { build: Some(true), test: Some(false), lint: Some(false), typecheck: None };
    assert_eq!(grading.grade.visible, visible);
    assert_eq!(grading.grade.regression.unwrap().missed, ["add".to_owned()].into());
    assert!(
        grading.visible_output.contains("not ok 1 - add")
            && !grading.visible_output.contains("sub")
    );
    assert!(grading.hidden_output.contains("ok 2 - sub small"));
    let phases: Vec<_> = grading.timings.iter().map(|timing| timing.phase).collect();
    assert_eq!(phases, [Phase::Setup, Phase::VisibleTests, Phase::HiddenProbes]);
}

#[tokio::test]
async fn with_no_hidden_check_the_visible_ones_decide_and_the_stated_score_stands_in() {
    let repo = calculator();
    let lab = Plan::new(&repo).await.testing("sh run.sh").open().await;
    let task = Task { requirement_score: 0.1, ..lab.task() };
    let baseline = lab.sound(&task).await;

    let grade = lab.grading(&task, &baseline, FIX).await.grade;
    assert!(succeeds(&grade) && grade.requirements.is_none());
    assert!((grade.quality(&WEIGHTS) - 100.0 * 72.0 / 90.0).abs() < 1e-9);

    let hiding = "echo 'add() { echo 0; }' >> lib.sh; echo 'is add 0 0' > tests/test_add.sh";
    let grade = lab.grading(&task, &baseline, hiding).await.grade;
    assert!(grade.visible_passed(&Ending::Finished) && !succeeds(&grade));
    let grade = lab.grading(&task, &baseline, "echo 'exit 0' >> lib.sh").await.grade;
    assert!(!grade.visible_passed(&Ending::Finished));
}

#[tokio::test]
async fn hidden_checks_that_an_empty_patch_passes_or_that_nothing_runs_are_flaws() {
    let repo = calculator();
    let lab = Plan::new(&repo).await.testing("sh run.sh").open().await;
    let passing = vec![hidden("tests/test_more.sh", "is more $(add 2 2) 4")];
    for task in [
        Task { check: Some("true".into()), ..lab.task() },
        Task { hidden_files: passing, ..lab.task() },
    ] {
        assert_eq!(lab.runner.baseline(&task).await.unwrap().flaw, Some(Flaw::AlreadyPassing));
    }
    let lab = Lab::of(&repo).await;
    let flaw = lab.runner.baseline(&with_hidden_tests(&lab)).await.unwrap().flaw.unwrap();
    assert_eq!(flaw.reason(), "no tests");
}

#[tokio::test]
async fn a_test_that_already_fails_on_the_base_is_not_held_against_a_patch() {
    let repo = calculator();
    repo.commit("Break", &[("tests/test_old.sh", "is old 1 2\n")]);
    let lab = Plan::new(&repo).await.testing("sh run.sh").open().await;
    lab.assert_verdicts(&with_hidden_tests(&lab), &[(true, FIX), CHEATS[1], CHEATS[6]]).await;
}

#[tokio::test]
async fn a_test_that_newly_fails_is_run_again_before_it_counts() {
    let repo = calculator();
    // It fails in a tree's second run, which is the first with the hidden tests.
    repo.commit(
        "Flake",
        &[(
            "tests/test_flaky.sh",
            "echo >> $TMPDIR/runs; is flaky $(($(wc -l < $TMPDIR/runs) == 2)) 0\n",
        )],
    );
    let lab = Plan::new(&repo).await.testing("sh run.sh").open().await;
    let task = with_hidden_tests(&lab);
    let grading = lab.grading(&task, &lab.sound(&task).await, FIX).await;
    assert!(grading.hidden_output.contains("not ok 2 - flaky") && succeeds(&grading.grade));
}

#[tokio::test]
async fn results_come_from_a_report_that_the_run_itself_wrote() {
    let report = |outcome: &str| {
        format!("<testsuite><testcase classname='c' name='t'>{outcome}</testcase></testsuite>")
    };
    let test = format!(
        ". ./lib.sh; mkdir -p out; if [ $(sub 3 1) = 2 ]; then echo \"{}\"; else echo \"{}\"; fi > out/junit.xml; ! grep -q failure out/junit.xml",
        report(""),
        report("<failure/>")
    );
    let repo = Repo::with(&[("lib.sh", LIB)]);
    let plan = Plan::new(&repo)
        .await
        .with(|trial_config| trial_config.commands.test_report = Some("**/junit.xml".into()));
    let lab = plan.open().await;
    let forged =
        format!("echo 'exit 0' >> lib.sh; mkdir out; echo \"{}\" > out/junit.xml", report(""));
    let task = Task { check: Some(test), ..lab.task() };
    lab.assert_verdicts(&task, &[(true, FIX), (false, &forged)]).await;
}

#[tokio::test]
async fn hidden_files_are_never_written_through_a_link_in_the_patch() {
    let repo = Repo::with(&[("a", "a\n")]);
    let outside = repo.around.path().join("outside");
    std::fs::create_dir(&outside).unwrap();
    let lab = Lab::of(&repo).await;
    let hidden_files = vec![hidden("probe/x.sh", "grep -q b a")];
    let task = Task { check: Some("sh probe/x.sh".into()), hidden_files, ..lab.task() };
    lab.assert_verdicts(
        &task,
        &[(true, &format!("echo b > a; ln -s {} probe", outside.display()))],
    )
    .await;
    assert_eq!(outside.read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn the_checks_key_follows_the_checks_and_not_the_prompt() {
    let repo = calculator();
    let (lab, other) = (Lab::of(&repo).await, Plan::new(&repo).await.testing("true").open().await);
    let key = lab.runner.checks_key(&lab.task());
    assert_eq!(key, lab.runner.checks_key(&Task { prompt: "Other.".into(), ..lab.task() }));
    assert_ne!(key, lab.runner.checks_key(&with_hidden_tests(&lab)));
    assert_ne!(key, other.runner.checks_key(&lab.task()));
}
