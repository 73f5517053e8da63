//! Projects to show, and what their pages say.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::mock::{Mock, Reply};
use crate::support::project::{CHEAP, Project, TEACHER, attempts};
use crate::support::repo::Repo;
use crate::support::served::{PAGES, Served};
use crate::support::sessions::Claude;

pub fn serve(project: &Project) -> Served {
    Served::start(project.command(&["serve"]))
}

pub fn demo() -> (Project, Value) {
    let mut project = Project::bare(Repo::empty());
    let folder = project.beside("demo");
    let report = project.json(&["demo", "--keep", folder.to_str().unwrap()]);
    project.repo.path = folder;
    (project, report)
}

/// When each file was written, in the project, its `.loopgauge` and the home folder.
pub fn files(project: &Project) -> BTreeMap<PathBuf, Option<SystemTime>> {
    let mut walk = ignore::WalkBuilder::new(project.repo.around.path());
    let found = walk.standard_filters(false).build().flatten().map(|it| it.into_path());
    let written = |path: &PathBuf| path.metadata().ok().filter(|it| it.is_file())?.modified().ok();
    found.map(|path| (path.clone(), written(&path))).collect()
}

/// Every page, and each attempt's.
pub fn paths(report: &Value) -> Vec<String> {
    let own = attempts(report).iter().map(|it| format!("/attempts/{}", it["id"].as_str().unwrap()));
    PAGES.map(String::from).into_iter().chain(own).collect()
}

pub fn html(project: &Project, flags: &[&str]) -> String {
    project.text(&[&["report", "--html", "../report.html"], flags].concat());
    project.repo.read("../report.html")
}

/// What a reader sees, with single spaces.
pub fn text(page: &str) -> String {
    let main = &page[page.find("<main").unwrap()..page.find("</main>").unwrap()];
    let spaced = Regex::new(r"</(p|td|th|dt|dd|div|li|h\d|summary)>|</b><span>")
        .unwrap()
        .replace_all(main, " ");
    let bare = Regex::new("<[^>]*>").unwrap().replace_all(&spaced, "");
    let plain = bare.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"");
    plain.replace("&amp;", "&").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Markup that would leave an attribute or an element, and that says where it was put.
pub fn marked(place: &str) -> String {
    format!("\"><u>{place}</u><img src=x>")
}

/// What may quote a project's code.
pub const SOURCE: [&str; 7] = ["prompt", "patch", "test", "output", "message", "tool", "flaw"];

/// A finished job, records and a transcript, with markup wherever text gets in.
pub fn marked_project() -> (Project, Value) {
    let mock = Mock::start(|seen| match seen.tool_results {
        0 => Reply::shell(&format!("echo '{}' > answer-0", marked("patch"))),
        1 => Reply::tool(&marked("tool"), json!({})),
        _ => Reply::text(&marked("message")),
    });
    let (test, output, model) = (marked("test"), marked("output"), marked("model"));
    let check = format!(
        "echo '1..2'; echo 'not ok 1 - {test}'; echo '{output}'; test -f answer-0 && printf 'ok 2' || printf 'not ok 2'; echo ' - there'; exit 1"
    );
    let samples = json!([
        {"id": marked("task"), "prompt": marked("prompt"), "check": check, "class": marked("class")},
        {"id": "solved", "prompt": "Write it.", "check": "test -f answer-0"},
        {"id": "flawed", "prompt": "Wait.", "check": format!("sleep 600 # {}", marked("flaw"))},
    ]);
    let prices = json!({&model: {"inputPerMillionUsd": 0.1, "outputPerMillionUsd": 0.5}});
    let project = Project::new(0, &mock)
        .with("task.samples", samples)
        .with("project.name", json!(marked("project")))
        .with("project.commandTimeoutMs", json!(5_000))
        .with("providers.anthropic.prices", prices)
        .with_models("anthropic", TEACHER, &[&model, CHEAP]);
    let report = project.json(&["optimize"]);
    let skill = format!("---\nname: '{}'\ndescription: Helps.\n---\nHelp.\n", marked("skill"));
    project.repo.write(".claude/skills/<u>file/SKILL.md", skill);
    project.text(&["weave", "board", "post", &marked("post")]);
    project.text(&["weave", "log", "change", &marked("decision"), "--cause", "None"]);
    project.text(&["weave", "lessons", "propose", &marked("lesson")]);
    let (gate, summary) = (marked("gate"), marked("finding"));
    let finding =
        ["--reference", "12", "--gate", &gate, "--severity", "high", "--summary", &summary];
    project.text(&[&["weave", "findings", "add"], &finding[..]].concat());
    Claude::new("one")
        .user(&format!("Fix {}", marked("request")))
        .calls("a", &marked("fired"), json!({}), [10, 10, 0, 0])
        .result("a", "Done.")
        .says("b", [10, 10, 0, 0])
        .write(project.beside("home/.claude/projects/-work/one.jsonl"));
    (project, report)
}
