//! The values of `sandbox.env` reach no stored file and no page.

use serde_json::json;

use super::fixtures::*;
use crate::support::mock::{Mock, Reply};
use crate::support::project::*;

const VALUE: &str = "tok-4f9a1c77e2";
const MARK: &str = "[redacted:DEPLOY_TOKEN]";

/// Its agent and its checks print the value, and a right patch has to hold it.
fn printing_project() -> (Project, Mock) {
    let mock = Mock::start(|seen| match seen.tool_results {
        0 => Reply::shell("echo $DEPLOY_TOKEN | tee answer-0"),
        _ => Reply::text(&format!("I wrote {VALUE}.")),
    });
    let test = r#"echo 1..1; echo "ok 1 - knows $DEPLOY_TOKEN""#;
    let check = r#"echo "using $DEPLOY_TOKEN"; grep -qx "$DEPLOY_TOKEN" answer-0"#;
    let task = |id| json!({"id": id, "prompt": format!("Write {id}."), "check": check});
    let mut project = Project::new(0, &mock)
        .with("sandbox.env", json!(["DEPLOY_TOKEN"]))
        .with("project.commands.test", json!(test))
        .with("task.samples", json!(["one", "two", "three"].map(task)));
    project.variables.push(("DEPLOY_TOKEN", VALUE.into()));
    (project, mock)
}

fn stored_files(project: &Project) -> impl Iterator<Item = std::path::PathBuf> {
    files(project).into_keys().filter(|path| path.is_file())
}

#[test]
fn a_passed_value_is_stored_nowhere_and_a_patch_that_holds_it_still_works() {
    let (project, _mock) = printing_project();
    let report = project.json(&["optimize"]);
    assert!(attempts(&report).iter().all(|it| it["success"] == true), "{report}");
    let patch = project.text(&["run", "--prompt", "Write it."]);
    assert!(patch.contains(&format!("+{VALUE}")), "{patch}");
    let page = html(&project, &[]);
    for quoted in ["using ", "knows ", "I wrote ", "+"] {
        assert!(page.contains(&format!("{quoted}{MARK}")), "{quoted}");
    }
    for path in stored_files(&project) {
        let bytes = std::fs::read(&path).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(VALUE), "{}", path.display());
    }

    let project = project.with("project.commands.setup", json!("echo no $DEPLOY_TOKEN; false"));
    let ran = project.run(&["optimize"]);
    assert!(ran.stderr.contains(&format!("no {MARK}")), "{}", ran.stderr);
}

#[test]
fn after_a_value_changes_only_the_attempts_whose_patches_held_it_are_made_anew() {
    for (command, is_reused) in [("echo $STAGE > answer-0", false), ("touch answer-0", true)] {
        let mock = Mock::start(move |seen| match seen.tool_results {
            0 => Reply::shell(command),
            _ => Reply::text("Done."),
        });
        let test = r#"echo 1..2; echo "ok 1 - parses staging"; echo "ok 2 - runs on $STAGE""#;
        let task =
            |id| json!({"id": id, "prompt": format!("Do {id}."), "check": "test -f answer-0"});
        let mut project = Project::new(0, &mock)
            .with("sandbox.env", json!(["STAGE"]))
            .with("project.commands.test", json!(test))
            .with("task.samples", json!(["one", "two", "three"].map(task)));
        project.variables.push(("STAGE", "staging".into()));
        project.json(&["optimize"]);
        for path in stored_files(&project) {
            let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
            assert!(!text.contains("runs on staging"), "{}", path.display());
        }

        project.variables.last_mut().unwrap().1 = "production".into();
        let report = project.json(&["optimize"]);
        assert!(attempts(&report).iter().all(|it| it["success"] == true), "{report}");
        assert_eq!(attempts(&report).iter().any(|it| it["reused"] == true), is_reused, "{report}");
    }
}

#[test]
fn what_was_stored_unredacted_is_redacted_when_shown_or_else_left_out() {
    let (mut project, _mock) = printing_project();
    let report = project.json(&["optimize"]);
    for path in stored_files(&project).filter(|it| it.to_str().unwrap().contains("/attempts/")) {
        match path.ends_with("redacted") {
            true => std::fs::remove_file(path).unwrap(),
            false => {
                let text = std::fs::read_to_string(&path).unwrap();
                std::fs::write(path, text.replace(MARK, VALUE)).unwrap();
            }
        }
    }
    let shown = |project: &Project| {
        let served = serve(project);
        [html(project, &[]), served.page(paths(&report).last().unwrap())]
    };
    for page in shown(&project) {
        assert!(!page.contains(VALUE) && page.contains(&format!("using {MARK}")));
    }
    project.variables.pop();
    for page in shown(&project) {
        assert!(!page.contains(VALUE) && page.contains("may hold the value of DEPLOY_TOKEN"));
    }
}
