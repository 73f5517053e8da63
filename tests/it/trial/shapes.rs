//! The shapes that users' repositories have.

use loopgauge::internals::experiment::task::Task;
use loopgauge::internals::system::git::Checkout;

use super::fixtures::{Lab, Plan, changed_paths, problem, said};
use super::grading::{FIX, LIB, RUNNER, SUB_TESTS, hidden};
use super::references::solved;
use crate::support::repo::Repo;

/// The agent reads `file` as `before` and adds a line. That is graded, and applies to the
/// checkout, which nothing else has touched.
async fn assert_works(repo: &Repo, file: &str, before: &str) {
    let (untouched, lab) = (repo.fingerprint(), Lab::of(repo).await);
    let task = Task { check: Some(format!("grep -q added '{file}'")), ..lab.task() };
    let script = format!("git status --short; cat '{file}'; echo added >> '{file}'");
    let outcome = lab.attempt(&script).await;
    assert_eq!((said(&outcome), changed_paths(&outcome)), (before.trim(), vec![file.to_owned()]));
    lab.assert_verdicts(&task, &[(true, &script)]).await;
    assert!(repo.fingerprint() == untouched);
    repo.apply(&outcome.patch.0);
    assert_eq!(repo.read(file), format!("{before}added\n"));
}

fn clone_of(origin: &Repo, option: &str) -> Repo {
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    Repo::made_by(&["clone", "-q", option, &format!("file://{}", origin.path.display())])
}

#[tokio::test]
async fn paths_may_have_spaces_and_accents() {
    let mut repo = Repo::with(&[("été/a b.txt", "one\n")]);
    let moved = repo.path.with_file_name("my répo: x");
    std::fs::rename(&repo.path, &moved).unwrap();
    repo.path = moved;
    assert_works(&repo, "été/a b.txt", "one\n").await;
}

#[tokio::test]
async fn links_and_executable_bits_are_kept() {
    let repo = Repo::with(&[("real/run", "#!/bin/sh\necho ran\n")]);
    repo.sh("chmod +x real/run; ln -s real folder; ln -s nowhere dangling");
    repo.commit("Link", &[]);
    let lab = Lab::of(&repo).await;
    assert_eq!(
        lab.sees("folder/run; readlink dangling; rm folder dangling; chmod -x real/run").await,
        "ran\nnowhere"
    );
    assert_eq!(lab.sees("folder/run; readlink dangling").await, "ran\nnowhere");
}

#[tokio::test]
async fn crlf_attributes_apply_in_the_sandbox_and_keep_the_patch_small() {
    let repo = Repo::with(&[(".gitattributes", "*.bat eol=crlf\n"), ("a.bat", "one\r\ntwo\r\n")]);
    let outcome = Lab::of(&repo).await.attempt(r"wc -c < a.bat; printf 'three\r\n' >> a.bat").await;
    assert_eq!((said(&outcome), &outcome.patch.files()[0].added[..]), ("10", &["three"][..]));
    repo.apply(&outcome.patch.0);
    assert_eq!(repo.read("a.bat"), "one\r\ntwo\r\nthree\r\n");
}

#[tokio::test]
async fn a_submodule_is_a_plain_folder_at_the_commit_that_the_base_names() {
    let (inner, repo) = (Repo::with(&[("lib.txt", "first\n")]), Repo::with(&[("a", "a")]));
    repo.git(&["submodule", "add", "-q", inner.path.to_str().unwrap(), "vendor/inner"]);
    let old = Task::new("old", "", &repo.commit("Vendor", &[]));
    repo.sh("cd vendor/inner; echo second > lib.txt; git commit -qam Second");
    repo.commit("Update", &[]);
    assert_works(&repo, "vendor/inner/lib.txt", "second\n").await;
    let lab = Lab::of(&repo).await;
    assert_eq!(said(&lab.finish(&lab.order(&old, "cat vendor/inner/lib.txt")).await), "first");

    repo.git(&["update-index", "--cacheinfo", &format!("160000,{},vendor/inner", "1".repeat(40))]);
    repo.git(&["commit", "-qm", "Lose"]);
    let lost = problem(lab.runner.baseline(&Task::new("lost", "", &repo.head())).await);
    assert!(lost.message.starts_with("the submodule vendor/inner lacks its commit"), "{lost}");

    // One that the user has not checked out is as empty as theirs.
    assert_eq!(
        Lab::of(&clone_of(&repo, "-q")).await.sees("ls -A vendor vendor/inner").await,
        "vendor:\ninner\n\nvendor/inner:"
    );
}

#[tokio::test]
async fn an_lfs_file_has_its_content_or_is_named_as_missing() {
    let hash = "ab".repeat(32);
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{hash}\nsize 6\n");
    let repo =
        Repo::with(&[(".gitattributes", "*.bin filter=lfs -text\n"), ("d/big.bin", &pointer)]);
    let lab = Lab::of(&repo).await;
    let missing = problem(lab.runner.baseline(&lab.task()).await);
    assert_eq!(missing.message, "the Git LFS file d/big.bin is not downloaded");

    repo.write(&format!(".git/lfs/objects/ab/ab/{hash}"), "large\n").write("d/big.bin", "large\n");
    assert_works(&repo, "d/big.bin", "large\n").await;
}

#[tokio::test]
async fn a_shallow_clone_works_and_names_itself_when_a_commit_is_cut_off() {
    let origin = Repo::with(&[("a", "old\n")]);
    let old = origin.head();
    origin.commit("New", &[("a", "new\n")]);
    let repo = clone_of(&origin, "--depth=1");
    assert_works(&repo, "a", "new\n").await;
    let cut_off = problem(Lab::of(&repo).await.runner.baseline(&Task::new("old", "", &old)).await);
    assert!(
        cut_off.message.contains("shallow clone") && cut_off.help.unwrap().contains("--unshallow")
    );
}

#[tokio::test]
async fn a_partial_clone_works_and_names_itself_instead_of_fetching() {
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let origin = Repo::with(&[("a", "old\n")]);
        let old = Task::new("old", "", &origin.head());
        origin.commit("New", &[("a", "new\n")]);
        let repo = clone_of(&origin, filter);
        let (untouched, lab) = (repo.fingerprint(), Lab::of(&repo).await);
        let lacking = problem(lab.runner.baseline(&old).await);
        assert!(lacking.message.contains("is a partial clone") && repo.fingerprint() == untouched);
        assert_works(&repo, "a", "new\n").await;

        // The help's command is for git 2.36 and later.
        if !repo.sh("git fetch -h 2>&1 | grep -w refetch || true").is_empty() {
            repo.sh(lacking.help.unwrap().split('`').nth(1).unwrap());
            lab.sound(&old).await;
        }
    }
}

#[tokio::test]
async fn a_linked_worktree_and_a_sparse_checkout_work() {
    let main = Repo::with(&[("a", "one\n"), ("far/b", "b\n")]);
    let linked =
        Repo::made_by(&["-C", main.path.to_str().unwrap(), "worktree", "add", "-q", "--detach"]);
    let untouched = main.fingerprint();
    assert_works(&linked, "a", "one\n").await;
    assert!(main.fingerprint() == untouched);

    let sparse = clone_of(&main, "--sparse");
    assert_eq!(Lab::of(&sparse).await.sees("cat far/b").await, "b");
}

#[tokio::test]
async fn a_repository_with_sha256_hashes_works() {
    let repo = Repo::made_by(&["init", "-q", "--object-format=sha256"]);
    repo.commit("Start", &[("a", "one\n")]);
    assert_works(&repo, "a", "one\n").await;
}

#[tokio::test]
async fn a_project_in_a_subfolder_runs_there_and_its_patch_applies_at_the_top() {
    let files = [
        ("app/run.sh", RUNNER),
        ("app/lib.sh", LIB),
        ("app/tests/test_add.sh", "is add 1 1\n"),
        ("top", "top"),
    ];
    let repo = Repo::with(&files);
    let mined = solved(&repo, &format!("cd app; {FIX}"), &[("app/tests/test_sub.sh", SUB_TESTS)]);
    let mut plan = Plan::new(&repo).await.testing("sh run.sh");
    plan.root = repo.path.join("app");
    let lab = plan.open().await;
    let written = Task {
        reference: None,
        hidden_files: vec![hidden("tests/test_sub.sh", SUB_TESTS)],
        ..mined.clone()
    };
    for task in [mined, written] {
        lab.assert_verdicts(
            &task,
            &[(true, FIX), (false, "echo 'echo 1..1; echo ok' > run.sh"), (false, "rm -r ../app")],
        )
        .await;
    }
    let outcome = lab.attempt("cat ../top; touch new").await;
    assert_eq!((said(&outcome), changed_paths(&outcome)), ("top", vec!["app/new".into()]));
}

#[test]
fn a_folder_with_no_repository_or_no_commit_is_told_what_to_do() {
    let repo = Repo::empty();
    assert!(
        problem(Checkout::discover(repo.around.path()))
            .message
            .ends_with("is not in a git repository")
    );
    let checkout = Checkout::discover(&repo.path).unwrap();
    assert!(problem(checkout.commit("HEAD")).message.ends_with("has no commit yet"));
    assert!(problem(checkout.commit("--all")).message.starts_with("--all names no commit"));
}
