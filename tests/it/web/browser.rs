//! The pages in headless Chromium, which `tests/node/pages.js` drives.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::fixtures::*;
use crate::support::project::*;
use crate::support::repo::Repo;
use crate::support::served::{PAGES, browser};

fn run(mut node: Command) -> Value {
    let ran = Ran::from(node.output().unwrap());
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.json()
}

fn texts(project: &Project, urls: &[String]) -> Vec<String> {
    let found = run(browser(project, "look", urls));
    urls.iter().map(|url| found[url].as_str().unwrap().to_owned()).collect()
}

fn served_texts(project: &Project, paths: &[String]) -> Vec<String> {
    let served = serve(project);
    paths.iter().for_each(|path| drop(served.page(path)));
    texts(project, &paths.iter().map(|path| served.url(path)).collect::<Vec<_>>())
}

fn file_text(project: &Project, flags: &[&str]) -> String {
    html(project, flags);
    texts(project, &[format!("file://{}", project.beside("report.html").display())]).remove(0)
}

#[test]
#[ignore = "needs .ci/setup-browser and .ci/setup-node"]
fn every_page_of_the_demo_opens_cleanly_and_works_by_keyboard() {
    let (project, report) = demo();
    let files = [file_text(&project, &[]), file_text(&project, &["--no-source"])];
    for text in served_texts(&project, &paths(&report)).iter().chain(&files) {
        assert!(text.starts_with("Synthetic."), "{text}");
    }
    let served = serve(&project);
    assert_eq!(run(browser(&project, "keys", &[served.url("/")])), "yd-to-ft");
}

#[test]
#[ignore = "needs .ci/setup-browser and .ci/setup-node"]
fn every_page_opens_cleanly_with_no_data() {
    let texts = served_texts(&Project::bare(Repo::empty()), &PAGES.map(String::from));
    assert!(texts[0].contains("There is no job yet") && texts[4].contains("No calls were found"));
}

#[test]
#[ignore = "needs .ci/setup-browser and .ci/setup-node"]
fn the_browser_shows_markup_as_text() {
    let (project, report) = marked_project();
    let (pages, file) =
        (served_texts(&project, &paths(&report)).concat(), file_text(&project, &[]));
    for place in SOURCE.into_iter().chain(["model", "task"]) {
        assert!(pages.contains(&marked(place)) && file.contains(&marked(place)), "{place}");
    }
    assert!(pages.contains(&marked("post")));
}

#[test]
#[ignore = "needs .ci/setup-browser and .ci/setup-node"]
fn an_open_page_follows_a_job_by_itself() {
    let mock = answering(|_, _| "right");
    let project = Project::new(2, &mock);
    let served = serve(&project);
    let mut node = browser(&project, "follow", &[served.url("/"), "Verdict: keep-teacher".into()]);
    let mut node = node.stdout(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(node.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.contains("There is no job yet"));
    project.text(&["optimize"]);
    assert!(node.wait().unwrap().success());
}
