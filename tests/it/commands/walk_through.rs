//! The manual's walk-through, command by command, on a small repository in place of its clone.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::mock::{KEY, Mock, Reply, agent_program};
use crate::support::project::*;
use crate::support::repo::Repo;
use crate::support::sessions::{Claude, at};

/// Enough for a verdict, where the teacher fails every other task.
const TASKS: usize = 8;
/// The test has the program and the repository already.
const DONE_BEFOREHAND: [&str; 3] = ["cargo install ", "git clone ", "cd "];
const CLAUDE: &str = r#"#!/bin/sh
[ "$1" = --version ] && exec echo "2.1.358 (Claude Code)"
while [ $# -gt 0 ]; do
    case $1 in --model) model=$2 ;; --effort) export LOOPGAUGE_EFFORT="$2" ;; esac
    shift
done
mock-agent --model="$model" && echo '{"type": "result", "subtype": "success"}'
"#;
/// `init` has to detect a toolchain, and this machine need not have one.
const MAKE: &str = "#!/bin/sh\ncase $* in *test*) exec sh run-tests.sh ;; esac\n";

fn history() -> Repo {
    let repo = Repo::with(&[
        ("Makefile", "test:\n\tsh run-tests.sh\n"),
        ("run-tests.sh", "for case in tests/test_*.sh; do sh \"$case\" || exit 1; done\n"),
        ("tests/test_start.sh", "true\n"),
    ]);
    for task in 0..TASKS {
        let answer = format!("answer-{task}");
        let test = format!("grep -qx right {answer}\n");
        let files = [(&*answer, "right\n"), (&format!("tests/test_{task}.sh"), &test)];
        repo.commit(&format!("Write {answer}."), &files);
    }
    repo
}

/// Returns the `PATH` that has them first.
fn install_tools(project: &Project) -> String {
    let folder = project.beside("tools/bin");
    fs::create_dir_all(&folder).unwrap();
    for (name, script) in [("claude", CLAUDE), ("make", MAKE)] {
        fs::write(folder.join(name), script).unwrap();
        fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    symlink(agent_program(), folder.join("mock-agent")).unwrap();
    format!("{}:{}", folder.display(), std::env::var("PATH").unwrap())
}

/// Enough to tell, before the adoption and after it, with pauses in which the cache expires.
fn write_sessions(project: &Project) {
    let now = Timestamp::now().duration_since(at(0).parse().unwrap()).as_secs();
    let name = project.repo.path.to_str().unwrap().replace(|it: char| !it.is_alphanumeric(), "-");
    let folder = project.beside("home/.claude/projects").join(name);
    for (hours, tokens) in [(-5, 100_000), (5, 50_000)] {
        let counts = [10, 2_000, 0, tokens];
        for request in 0..20 {
            let id = format!("s{hours}-{request}");
            let start = Claude::new(&id).with("sessionId", json!(id));
            let start = start.with("cwd", json!(project.repo.path)).wait(now + hours * 3600);
            let asked = start.user("Add a cache").says(&format!("{id}-1"), counts);
            let done = asked.wait(600).user("Go on").says(&format!("{id}-2"), counts);
            done.write(folder.join(format!("{id}.jsonl")));
        }
    }
}

/// Returns what it printed.
fn follow(project: &mut Project, line: &str) -> String {
    let command = line.split(" #").next().unwrap();
    match command.split_whitespace().collect::<Vec<_>>()[..] {
        ["loopgauge", ref arguments @ ..] => {
            let ran = project.run(arguments);
            let printed = ran.stdout + &ran.stderr;
            assert_eq!(ran.code, Some(0), "{line}\n{printed}");
            return printed;
        }
        _ if DONE_BEFOREHAND.iter().any(|start| line.starts_with(start)) => {}
        ["export", "ANTHROPIC_API_KEY=..."] => {
            project.variables.push(("ANTHROPIC_API_KEY", KEY.into()));
        }
        _ => _ = project.repo.sh(command),
    }
    String::new()
}

/// The page has another repository's names and figures, so only how its lines start is compared.
fn assert_is_printed(shown: &str, printed: &str) {
    for line in shown.lines().filter(|line| line.starts_with(char::is_uppercase)) {
        let word = line.split(' ').next().unwrap();
        assert!(printed.lines().any(|it| it.starts_with(word)), "{line}\nis not in\n{printed}");
    }
}

#[test]
fn the_walk_through_leads_from_transcripts_to_an_adopted_model() {
    let mock = Mock::start(|seen| {
        if !seen.prompt.contains("Write answer-") {
            return Reply::text("OK.");
        }
        let fails = seen.model == TEACHER && task_of(seen).is_multiple_of(2);
        write_answer(seen, if fails { "wrong" } else { "right" })
    });
    let mock = mock.listing(&[TEACHER, CHEAP]);
    let mut project = Project::bare(history());
    project.variables =
        vec![("PATH", install_tools(&project)), ("ANTHROPIC_BASE_URL", mock.anthropic_url())];
    write_sessions(&project);

    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/walk-through.md");
    let mut printed = String::new();
    for block in fs::read_to_string(page).unwrap().split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", lines) => printed = lines.lines().map(|it| follow(&mut project, it)).collect(),
            (_, shown) => assert_is_printed(shown, &printed),
        }
    }

    let report = project.json(&["report"]);
    let settings = project.repo.git(&["show", "HEAD:.claude/settings.json"]);
    let settings: Value = serde_json::from_str(&settings).unwrap();
    assert!(report["bestDirect"].as_str().unwrap().starts_with(CHEAP), "{}", report["summary"]);
    assert!(settings["model"].as_str().unwrap().starts_with(CHEAP), "{settings}");
    assert_eq!(project.json(&["savings"])["adoptions"][0]["after"]["requests"], 20);
    assert!(mock.requests().iter().any(|seen| seen.prompt == "Say OK."));
}
