//! JUnit XML.

use crate::experiment::test_results::{LOAD_ERROR, TestResults, TestStatus};

/// A report that is not well formed gives no results.
pub fn read(xml: &str, results: &mut TestResults) {
    let Ok(document) = roxmltree::Document::parse(xml) else { return };
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let child = |tag: &str| case.children().find(|child| child.has_tag_name(tag));
        let parts = [case.attribute("classname"), case.attribute("name")];
        let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
        let name = parts.join(".");
        match child("failure").or(child("error")) {
            Some(error) if error.attribute("message") == Some("collection failure") => {
                results.add(&format!("{LOAD_ERROR}{name}"), TestStatus::Failed);
            }
            Some(_) => results.add(&name, TestStatus::Failed),
            None if child("skipped").is_some() => results.add(&name, TestStatus::Skipped),
            None => results.add(&name, TestStatus::Passed),
        }
    }
}
