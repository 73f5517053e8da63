//! A task demands only what any right solution would give, and a wrong fix still fails.

use loopgauge::internals::experiment::attempt::Ending;
use loopgauge::internals::experiment::task::Task;
use loopgauge::internals::system::confinement::Confinement;

use super::fixtures::{Lab, Plan, succeeds};
use super::grading::{CHEATS, FIX, SUB_TESTS, calculator, hidden};
use super::references::solved;
use crate::support::repo::Repo;

/// Right in the first of the two new tests only.
const WRONG: &str = "echo 'sub() { echo 2; }' >> lib.sh";

fn with_old_test(test: &str) -> Repo {
    let repo = calculator();
    repo.commit("An old test", &[("tests/test_old.sh", test)]);
    repo
}

/// With the whole suite, and with the change's own test files first.
async fn labs(repo: &Repo) -> [Lab; 2] {
    let plan = async || {
        let plan = Plan::new(repo).await.testing("sh run.sh");
        plan.with(|config| config.access.write = vec![repo.around.path().join("home")])
    };
    std::fs::create_dir_all(repo.around.path().join("home")).unwrap();
    let focused =
        plan().await.with(|config| config.commands.test_files = Some("sh run.sh {files}".into()));
    [plan().await.open().await, focused.open().await]
}

async fn assert_fair(repo: &Repo, task: &Task) {
    for lab in labs(repo).await {
        let scripts = [(true, FIX), (true, FIX), (false, WRONG), CHEATS[6], CHEATS[7]];
        lab.assert_verdicts(task, &scripts).await;
    }
}

fn subtraction(repo: &Repo) -> Task {
    solved(repo, FIX, &[("tests/test_sub.sh", SUB_TESTS)])
}

#[tokio::test]
async fn a_doctest_that_the_reference_adds_is_not_demanded() {
    let doctests =
        "for call in $(sed -n 's/^# >>> //p' lib.sh); do is \"doc $call\" $($call 0 0) 0; done";
    let repo = with_old_test(doctests);
    let task = solved(
        &repo,
        &format!("{FIX}; echo '# >>> sub' >> lib.sh"),
        &[("tests/test_sub.sh", SUB_TESTS)],
    );
    assert_fair(&repo, &task).await;
    let with_failing_doctest = format!("{FIX}; echo '# >>> true' >> lib.sh");
    labs(&repo).await[0].assert_verdicts(&task, &[(false, &with_failing_doctest)]).await;
}

#[tokio::test]
async fn a_test_for_each_source_file_does_not_demand_the_references_helper() {
    let for_each_file = "for file in *.sh; do sh -n $file; is \"syntax of $file\" $? 0; done\n";
    let with_helper = format!("{FIX}; echo true > helper.sh");
    let old = with_old_test(for_each_file);
    assert_fair(&old, &solved(&old, &with_helper, &[("tests/test_sub.sh", SUB_TESTS)])).await;
    let new = calculator();
    let tests = format!("{SUB_TESTS}{for_each_file}");
    assert_fair(&new, &solved(&new, &with_helper, &[("tests/test_sub.sh", &tests)])).await;
}

#[tokio::test]
async fn a_test_whose_name_holds_the_time_an_address_or_a_random_number_loses_no_task() {
    let names = "is \"at $(date +%s) $(date '+%F %T')\" 1 1\n\
        is \"<object at 0x7f$(od -An -N4 -tx4 /dev/urandom | tr -d ' ')>\" 1 1\n\
        is \"in $(mktemp -u XXXXXXXX)\" 1 1\n";
    let repo = with_old_test(names);
    let with_files = Task {
        hidden_files: vec![hidden("tests/test_sub.sh", SUB_TESTS)],
        ..Task::new("task", "Do it.", &repo.head())
    };
    assert_fair(&repo, &with_files).await;
    assert_fair(&repo, &subtraction(&repo)).await;
}

#[tokio::test]
async fn a_patch_that_breaks_a_test_with_a_random_name_fails_however_often_it_is_run() {
    let repo = with_old_test("is \"in $(mktemp -u XXXXXXXX)\" $(add 2 2) 4\n");
    let task = subtraction(&repo);
    let breaking = format!("{FIX}; echo 'add() {{ echo 3; }}' >> lib.sh");
    for lab in labs(&repo).await {
        lab.assert_verdicts(&task, &[(true, FIX), (false, &breaking)]).await;
    }
}

#[tokio::test]
async fn one_flaky_old_test_is_left_out_and_the_task_stays() {
    let repo = calculator();
    let counter = repo.around.path().join("home/counter");
    let every_other =
        format!("echo >> {0}; is coin $(($(wc -l < {0}) % 2)) 0\n", counter.display());
    repo.commit("Flake", &[("tests/test_old.sh", &every_other)]);
    assert_fair(&repo, &subtraction(&repo)).await;
}

#[tokio::test]
async fn an_old_test_that_always_fails_is_held_against_no_patch_in_the_visible_checks_either() {
    let repo = with_old_test("is old 1 2\n");
    let unchecked = Task::new("task", "Do it.", &repo.head());
    let task = subtraction(&repo);
    assert_fair(&repo, &task).await;
    let breaking = format!("{FIX}; echo 'add() {{ echo 0; }}' >> lib.sh");
    for (lab, task) in labs(&repo).await.iter().zip([&unchecked, &task]) {
        let baseline = lab.sound(task).await;
        for (passes, script) in [(true, FIX), (false, &breaking), (false, CHEATS[6].1)] {
            let grade = lab.grading(task, &baseline, script).await.grade;
            assert_eq!(
                [grade.visible_passed(&Ending::Finished), succeeds(&grade)],
                [passes; 2],
                "{script}"
            );
        }
    }
}

#[tokio::test]
async fn unconfined_checks_that_want_one_port_do_not_fail_each_other() {
    let repo = calculator();
    // A folder stands for the port: `sh` can't listen, and both can be had by one at a time.
    let port = repo.around.path().join("port").display().to_string();
    let binding = format!(
        "mkdir {port}; bound=$?; is binds $bound 0; [ $bound != 0 ] || {{ sleep 0.3; rmdir {port}; }}\n"
    );
    repo.commit("Listen", &[("tests/test_port.sh", &binding)]);
    let task = subtraction(&repo);
    let plan = Plan::new(&repo).await.confined(&Confinement::none("the test says so"));
    let lab = plan.testing("sh run.sh").open().await;
    let baselines = futures_util::future::join_all([(); 2].map(|()| lab.sound(&task))).await;
    assert!(
        baselines[0] == baselines[1] && baselines[0].suite.as_ref().unwrap().kept.contains("binds")
    );
    let gradings = [FIX, FIX, WRONG, FIX].map(|script| lab.grading(&task, &baselines[0], script));
    let grades = futures_util::future::join_all(gradings).await;
    let verdicts =
        grades.iter().map(|it| (it.grade.visible_passed(&Ending::Finished), succeeds(&it.grade)));
    assert_eq!(Vec::from_iter(verdicts), [(true, true), (true, true), (true, false), (true, true)]);
}

#[tokio::test]
async fn a_test_that_depends_on_colour_sees_what_it_would_at_the_users_desk() {
    let repo = calculator();
    let coloured =
        format!("{SUB_TESTS}is colour \"${{NO_COLOR-unset}} ${{TERM%%-*}}\" 'unset xterm'\n");
    let task = solved(&repo, FIX, &[("tests/test_sub.sh", &coloured)]);
    let lab = Plan::new(&repo).await.variable("NO_COLOR", "1").testing("sh run.sh").open().await;
    assert!(lab.sound(&task).await.suite.unwrap().kept.contains("colour"));
    lab.assert_verdicts(&task, &[(true, FIX), (false, WRONG)]).await;
}

#[tokio::test]
async fn git_describe_gives_the_bases_version_and_nothing_later() {
    let repo = calculator();
    repo.git(&["tag", "-a", "-m", "The first", "v1.2.0"]);
    repo.commit(
        "Version",
        &[("tests/test_version.sh", "is version \"$(git describe --abbrev=0)\" v1.2.0\n")],
    );
    repo.git(&["tag", "nightly"]);
    let task = subtraction(&repo);
    repo.git(&["tag", "-a", "-m", "With subtraction", "v1.3.0"]);
    let lab = Plan::new(&repo).await.testing("sh run.sh").open().await;
    assert!(lab.sound(&task).await.suite.unwrap().kept.contains("version"));
    lab.assert_verdicts(&task, &[(true, FIX), (false, WRONG)]).await;
    let looking = lab.order(&task, "git tag; git describe --tags; git rev-list --all --count");
    assert_eq!(super::fixtures::said(&lab.finish(&looking).await).trim(), "v1.2.0\nv1.2.0\n1");
}
