//! Text from users, agents and repositories stays text, and stays out of a file for sharing.

use super::fixtures::*;

#[test]
fn markup_is_text_on_every_page_and_no_source_is_shared() {
    let (project, report) = marked_project();
    let (served, file) = (serve(&project), html(&project, &[]));
    let asked = [
        "/attempts?task=%22%3E%3Cu%3E",
        "/attempts?arm=%3Cu%3E",
        "/?job=%22%3E%3Cu%3E",
        "/usage?by=model",
    ];
    let paths = paths(&report).into_iter().chain(asked.map(String::from));
    let pages: Vec<_> = paths.map(|path| (served.get(&path).body, path)).collect();
    for (page, path) in pages.iter().chain([&(file.clone(), "the file".into())]) {
        assert!(!page.contains("<u>") && !page.contains("<img src=x"), "{path}");
    }
    let all: String = pages.iter().map(|(page, _)| text(page)).collect();
    for place in SOURCE.into_iter().chain(["task", "model", "project"]) {
        assert!(text(&file).contains(&marked(place)), "{place}");
        assert!(all.contains(&marked(place)), "{place}");
    }
    for place in ["class", "post", "decision", "lesson", "gate", "finding", "request", "fired"] {
        assert!(all.contains(&marked(place)), "{place}");
    }
    assert!(all.contains("skills/<u>file"));

    let shared = html(&project, &["--no-source"]);
    for place in SOURCE.into_iter().chain(["task"]) {
        let escaped = format!("u&gt;{place}");
        assert!(file.contains(&escaped) && !shared.contains(&escaped), "{place}");
    }
    for source in ["answer-0", "Write it.", "flawed"] {
        assert!(file.contains(source) && !shared.contains(source), "{source}");
    }
    let shared = text(&shared);
    assert!(shared.contains("task 1") && shared.contains("hidden checks: 1 of 1"));
}
