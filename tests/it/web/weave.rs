//! Weave's pages explain themselves, and lead to their evidence.

use regex::Regex;

use super::fixtures::*;
use crate::support::project::*;
use crate::support::repo::Repo;
use crate::support::served::PAGES;

#[test]
fn the_demo_has_ranks_and_all_evidence_leads_somewhere() {
    let (project, _) = demo();
    let ranks = project.json(&["weave", "leaderboard"]);
    assert!(ranks["cells"].as_array().unwrap().iter().all(|cell| cell["rank"].is_number()));
    assert!(ranks["cells"].as_array().unwrap().iter().any(|cell| cell["rank"] == 2));
    let served = serve(&project);
    let pages = [
        ("/cards", "A card scores", "/attempts/"),
        ("/lessons", "A lesson is", "/attempts/"),
        ("/leaderboard", "A rank orders", r"/cards\?"),
        ("/logs", "What was run", r"/\?job="),
    ];
    for (path, explanation, target) in pages {
        let page = served.page(path);
        assert!(page.contains(explanation), "{path}");
        let links = Regex::new(&format!(r#"href="({target}[^"]*)""#)).unwrap();
        let link =
            links.captures(&page).unwrap_or_else(|| panic!("{path}"))[1].replace("&amp;", "&");
        assert!(!served.page(&link).contains("Nothing matches"), "{link}");
    }
}

#[test]
fn the_leaderboard_says_what_would_give_it_ranks() {
    let mock = answering(|_, _| "right");
    let project = Project::new(2, &mock);
    project.text(&["optimize"]);
    let shown = text(&serve(&project).page("/leaderboard"));
    assert!(shown.contains("no ranks yet. A rank takes 5 scored cards, from at least two people"));
}

#[test]
fn each_empty_page_names_the_command_that_fills_it() {
    let project = Project::bare(Repo::empty());
    let served = serve(&project);
    let hint = Regex::new(r#"class="empty">[^<]*<code>loopgauge "#).unwrap();
    for path in PAGES {
        assert!(hint.is_match(&served.page(path)), "{path}");
    }
}
