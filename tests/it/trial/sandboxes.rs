//! What a sandbox holds, and what it forgets.

use std::fs;

use loopgauge::internals::experiment::arm::ContextVariant;
use loopgauge::internals::experiment::task::Task;
use loopgauge::internals::system::git::Checkout;

use super::fixtures::{Lab, Plan, changed_paths, confinements_and_none, problem, said};
use crate::support::repo::Repo;

/// Prints every object that git can find, and every file of the sandbox's three folders.
const RANSACK: &str = "git cat-file --batch-all-objects --batch | LC_ALL=C tr -cd ' -~\\n'; grep -rIh '' . \"$HOME\" \"$TMPDIR\"";

#[tokio::test]
async fn a_sandbox_holds_its_base_and_nothing_later_even_after_a_later_task_used_it() {
    let repo =
        Repo::with(&[("lib.txt", "early\n"), ("loop.yaml", "OURS"), (".loopgauge/x", "OURS")]);
    let early = repo.head();
    let late =
        repo.commit("SOLUTION", &[("lib.txt", "SOLUTION\n"), ("new/test.txt", "SOLUTION\n")]);
    repo.git(&["tag", "v2"]);
    let setup = "mkdir -p built; cat lib.txt >> built/log; cat lib.txt >> \"$HOME/cache\"";
    let lab = Plan::new(&repo).await.setting_up(setup).testing("true").open().await;
    let look = format!("git log --all --reflog --oneline | wc -l; {RANSACK}");
    assert!(lab.sees(&look).await.contains("SOLUTION"));

    // A task with a reference takes over the sandbox that the later base was in.
    let task = Task { reference: Some(late), ..Task::new("early", "", &early) };
    lab.runner.baseline(&task).await.unwrap();
    let outcome = lab.finish(&lab.order(&task, &look)).await;

    let seen = said(&outcome);
    assert!(seen.starts_with("1\n") && seen.contains("early"), "{seen}");
    assert!(!seen.contains("SOLUTION") && !seen.contains("OURS"), "{seen}");
    let sandbox_root = fs::read_dir(lab.temp.path()).unwrap().next().unwrap().unwrap().path();
    assert!(sandbox_root.join("0").exists() && !sandbox_root.join("1").exists());
}

#[tokio::test]
async fn setup_runs_once_and_nothing_that_an_attempt_did_reaches_the_next() {
    for confinement in confinements_and_none().await {
        let repo = Repo::with(&[(".gitignore", "cache/\n"), ("a/b.txt", "b\n"), ("c.txt", "c\n")]);
        let setup = "mkdir cache; echo $$ $(date +%N) > cache/id; echo one > cache/dep; ln -s dep cache/link";
        let lab = Plan::new(&repo).await.confined(&confinement).setting_up(setup).open().await;
        let state = "find . \"$HOME\" \"$TMPDIR\" -printf '%p %y %m\\n' | sort; cat cache/* a/b.txt c.txt .git/config; git status --short";
        let before = lab.sees(state).await;
        lab.attempt(
            "echo two > cache/dep; rm cache/link; echo x > cache/new; chmod 755 c.txt; \
             cp -p c.txt \"$TMPDIR/c\"; echo d > c.txt; touch -r \"$TMPDIR/c\" c.txt; \
             git commit -qam mine; git config user.name x; rm -r a; ln -s cache a; mkfifo pipe; \
             mkdir -p \"$HOME/x/y\"; touch \"$HOME/x/y/z\"; chmod 000 \"$HOME/x/y\"; chmod 500 cache",
        )
        .await;
        assert_eq!(lab.sees(state).await, before);
    }
}

#[tokio::test]
async fn nothing_from_grading_reaches_an_agent() {
    let repo = Repo::with(&[(".gitignore", "*.o\n"), ("lib.txt", "old\n")]);
    let lab = Lab::of(&repo).await;
    let check = "for f in hidden.o \"$HOME/h\" \"$TMPDIR/h\"; do cp hidden.txt $f; done; git add -f .; grep -q new lib.txt";
    let hidden_files = vec![super::grading::hidden("hidden.txt", "SECRET\n")];
    let task = Task { check: Some(check.into()), hidden_files, ..lab.task() };
    lab.assert_verdicts(&task, &[(true, "echo new > lib.txt")]).await;
    let seen = lab.sees(RANSACK).await;
    assert!(seen.contains("old") && !seen.contains("SECRET"), "{seen}");
}

#[tokio::test]
async fn the_checkout_is_untouched_and_no_sandbox_outlives_its_bench() {
    let repo = Repo::with(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    // A stale index, which a plain `git status` would refresh.
    repo.sh("touch -t 203001010000 a.txt; echo x > 'new file'; echo c > b.txt");
    let before = repo.fingerprint();
    let dirty = Checkout::discover(&repo.path).unwrap().dirty_paths().unwrap();
    assert_eq!(dirty, ["b.txt", "new file"].map(std::path::PathBuf::from));

    let lab = Plan::new(&repo).await.testing("true").open().await;
    lab.assert_verdicts(&lab.task(), &[(true, "cp b.txt a.txt; git commit -qam x; git gc -q")])
        .await;
    let Lab { runner, temp, .. } = lab;
    drop(runner);

    assert!(repo.fingerprint() == before);
    assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn a_second_bench_leaves_a_live_one_alone() {
    let repo = Repo::with(&[("a.txt", "a\n")]);
    let first = Lab::of(&repo).await;
    first.attempt("true").await;
    let mut second = Plan::new(&repo).await;
    second.host.temp = first.temp.path().into();
    drop(second.open().await);
    assert_eq!(first.sees("cat a.txt").await, "a");
}

#[tokio::test]
async fn a_context_variant_is_in_the_start_tree_but_never_in_the_patch() {
    let files = [("AGENTS.md", "One.\n"), ("docs/long.md", "long\n"), ("rules.md", "old\n")];
    let repo = Repo::with(&files);
    let mut lab = Lab::of(&repo).await;
    lab.arm.context = Some(ContextVariant {
        name: "short".into(),
        remove: vec!["./docs/".into()],
        replace: [("rules.md".into(), "new\n".into()), ("x/y.md".into(), "y\n".into())].into(),
        append: Some("Be brief.".into()),
    });

    let look = "git status --short; git checkout -q .; ls; cat AGENTS.md rules.md; echo a > a.txt";
    let outcome = lab.attempt(look).await;
    assert_eq!(said(&outcome), "AGENTS.md\nrules.md\nx\nOne.\n\nBe brief.\nnew");
    assert_eq!(changed_paths(&outcome), ["a.txt"]);

    repo.apply(&lab.attempt("echo Two. >> AGENTS.md").await.patch.0);
    assert_eq!(repo.read("AGENTS.md"), "One.\nTwo.\n");
    lab.arm.context = None;
    assert_eq!(lab.sees("cat AGENTS.md docs/long.md rules.md").await, "One.\nlong\nold");
}

#[tokio::test]
async fn a_repair_starts_from_its_parents_tree_and_its_patch_holds_both() {
    let repo = Repo::with(&[("a.txt", "a\n"), ("gone.txt", "x\n")]);
    let lab = Lab::of(&repo).await;
    let first = lab.attempt("echo first >> a.txt; rm gone.txt; echo n > n.txt").await;
    let mut order = lab.order(&lab.task(), "ls; echo second >> a.txt");
    order.parent = Some((first.attempt.id.clone(), first.patch));

    let repair = lab.finish(&order).await;

    assert_eq!((said(&repair), &repair.attempt.parent), ("a.txt\nn.txt", &Some(first.attempt.id)));
    repo.apply(&repair.patch.0);
    assert_eq!(repo.sh("ls; cat a.txt"), "a.txt\nn.txt\na\nfirst\nsecond");
}

#[tokio::test]
async fn a_failing_setup_is_an_input_error_that_quotes_it_and_spoils_no_later_sandbox() {
    let repo = Repo::with(&[
        ("setup.sh", "echo junk > junk; echo junk > a; echo no such package; exit 3"),
        ("a", "a"),
    ]);
    let broken = Task::new("broken", "", &repo.head());
    repo.commit("Mend", &[("setup.sh", "")]);
    let lab = Plan::new(&repo).await.setting_up("sh setup.sh").open().await;
    assert_eq!(
        problem(lab.runner.baseline(&broken).await).message,
        "project.commands.setup fails: `sh setup.sh` exited with status 3:\nno such package"
    );
    assert_eq!(lab.sees("ls; cat a").await, "a\nsetup.sh\na");
}
