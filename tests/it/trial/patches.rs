//! The patch that an attempt leaves.

use loopgauge::internals::experiment::attempt::{Ending, Limit};

use super::fixtures::{Lab, Plan, changed_paths};
use crate::support::real::{assert_passes, is_rerun, rerun};
use crate::support::repo::Repo;

#[tokio::test]
async fn applying_the_patch_gives_what_the_agent_left_however_it_used_git() {
    let moved = "a file that is\nmoved as it is\n";
    let files = [
        ("edit", "1\n"),
        ("gone", "x\n"),
        ("old", moved),
        ("run", "x\n"),
        ("dir/f", "f\n"),
        ("file", "f\n"),
    ];
    let script = r"echo 2 >> edit; git commit -qam one; git rm -q gone; mv old 'né w'; chmod +x run
        printf '\0\1\2' > binary; printf 'caf\351\n' > latin1; printf 'no end' > ':colon'; ln -s edit link
        rm -r dir file; echo d > dir; mkdir file; printf 'a\r\nb  \n' > file/crlf; : > empty
        git init -q nested; echo n > nested/n";
    let (repo, expected) = (Repo::with(&files), Repo::with(&files));
    let outcome = Lab::of(&repo).await.attempt(script).await;

    repo.apply(&outcome.patch.0);
    expected.sh(&format!("{script}; rm -rf nested/.git"));
    let tree = |repo: &Repo| repo.sh("git add -A; git ls-files -s");
    assert_eq!(tree(&repo), tree(&expected));
    assert!(outcome.patch.0.contains("rename from old") && outcome.patch.0.contains("\n+2\n"));
    assert!(changed_paths(&outcome).contains(&"né w".to_owned()));
}

#[tokio::test]
async fn the_patch_leaves_out_what_git_ignores_what_setup_made_and_our_own_files() {
    let repo = Repo::with(&[(".gitignore", "*.log\n"), ("lock", "1\n"), ("a", "a\n")]);
    repo.write(".git/info/exclude", "mine\n");
    let setup = "mkdir -p env/lib out; echo x > env/lib/x; echo 2 > lock; echo s > stamp";
    let lab = Plan::new(&repo).await.setting_up(setup).open().await;
    let outcome = lab
        .attempt(
            "echo b > a; touch x.log mine env/lib/new loop.yaml out/wanted; echo t > stamp; \
             mkdir __pycache__; touch __pycache__/a.pyc",
        )
        .await;
    assert_eq!(changed_paths(&outcome), ["a", "out/wanted"]);
    assert!(lab.attempt("touch a; echo b > a; echo a > a").await.patch.is_empty());
}

#[tokio::test]
async fn tampering_with_the_sandboxes_git_runs_nothing_and_corrupts_no_patch() {
    let repo = Repo::with(&[("a", "a\n")]);
    let trap = repo.around.path().join("sprung");
    let lab = Lab::of(&repo).await;
    let script = format!(
        "echo b > a; git update-index --assume-unchanged a; echo 'new' > .git/info/exclude; echo n > new
         for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.external; do
           git config $key 'touch {}; echo wrong'; done
         echo '* filter=x diff=x' > .gitattributes; rm -rf .git/objects; mkfifo .gitignore",
        trap.display()
    );
    let outcome = lab.attempt(&script).await;
    repo.apply(&outcome.patch.0);
    assert_eq!(repo.sh("cat a new"), "b\nn");
    assert_eq!(lab.sees("git status --short; git show HEAD:a").await, "a");
    assert!(!trap.exists());
}

#[tokio::test]
async fn the_users_global_git_configuration_has_no_effect() {
    if !is_rerun() {
        let home = Repo::with(&[
            (
                ".gitconfig",
                "[core]\nautocrlf = true\nhooksPath = ~/hooks\n[diff]\nnoprefix = true\n[commit]\ngpgSign = true\n",
            ),
            (".config/git/ignore", "new\n"),
            (".config/git/attributes", "* -diff\n"),
        ]);
        crate::support::mock::agent_program();
        return assert_passes(rerun(&[]).env("HOME", &home.path).env("GIT_DIR", "/nowhere"));
    }
    let repo = Repo::with(&[("a", "a\n")]);
    let outcome = Lab::of(&repo)
        .await
        .attempt("wc -c < a | tr -d ' ' > new; git add new; git commit -qm x")
        .await;
    assert!(outcome.patch.0.ends_with("+++ b/new\n@@ -0,0 +1 @@\n+2\n"), "{:?}", outcome.patch);
}

#[tokio::test]
async fn a_patch_too_large_to_keep_is_a_failure_of_the_arm() {
    let repo = Repo::with(&[("a", "a\n")]);
    let lab = Lab::of(&repo).await;
    let outcome =
        lab.carry_out(&lab.order(&lab.task(), "dd of=big bs=1 seek=40000000 count=0")).await;
    assert_eq!(outcome.attempt.ending, Ending::OverLimit(Limit::Size));
}
