//! Finds the tests inside a Rust source file, and swaps them for another version's.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rustc_lexer::{TokenKind, first_token};

use crate::experiment::text::pattern;

/// `#[test]`, `#[tokio::test]`, `#[cfg(test)]` and `#[cfg(all(test, …))]`, with no white space.
static TEST_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^#\[(?:(?:\w+::)*(?:test|rstest)[\](]|cfg\((?:test\)|all\((?:[^()]*,)?test[,)]))")
});
static MODULE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:pub(?:\s*\([^)]*\))?\s+)?mod\s+(\w+)\s*\{"));
/// Modules nested deeper than this are taken as plain code.
const DEEPEST: usize = 32;

/// The tests of a file or of one of its inline modules.
#[derive(Default)]
struct Module {
    /// From the file's top, joined by `::`.
    path: String,
    tests: Vec<Range<usize>>,
    /// Where an item can be added.
    end: usize,
}

/// The text of the file's tests, and of all that is compiled only for them.
pub fn tests_of(source: &str) -> Vec<&str> {
    modules(source).into_iter().flat_map(|module| module.tests).map(|test| &source[test]).collect()
}

/// The file as a release build sees it.
pub fn without_tests(source: &str) -> String {
    graft(source, "")
}

/// `source` with the tests of `truth` in place of its own.
pub fn graft(source: &str, truth: &str) -> String {
    if tests_of(source) == tests_of(truth) {
        return source.to_owned();
    }
    let true_modules = modules(truth);
    let mut edits = Vec::new();
    for module in modules(source) {
        edits.extend(module.tests.into_iter().map(|test| (test, String::new())));
        let twins = true_modules.iter().filter(|twin| twin.path == module.path);
        let tests = twins.take(1).flat_map(|twin| &twin.tests).map(|test| &truth[test.clone()]);
        edits.push((module.end..module.end, tests.flat_map(|test| ["\n", test, "\n"]).collect()));
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut grafted, mut done) = (String::new(), 0);
    for (range, text) in edits {
        grafted.extend([&source[done..range.start], &text]);
        done = range.end;
    }
    grafted + &source[done..]
}

fn modules(source: &str) -> Vec<Module> {
    let code = blank_literals(source);
    let mut found = Vec::new();
    walk(&code, 0..code.len(), String::new(), 0, &mut found);
    found
}

fn walk(code: &str, body: Range<usize>, path: String, depth: usize, found: &mut Vec<Module>) {
    let skip_space = |at: usize| body.end - code[at..body.end].trim_start().len();
    let mut tests = Vec::new();
    let mut at = skip_space(body.start);
    while at < body.end {
        let (mut start, mut is_test) = (at, false);
        while code[at..body.end].starts_with('#') {
            let end = end_of(code, at..body.end, b"]");
            let attribute: String = code[at..end].split_whitespace().collect();
            is_test |= TEST_ATTRIBUTE.is_match(&attribute);
            at = skip_space(end);
            if attribute.starts_with("#!") {
                start = at;
            }
        }
        let mut end = end_of(code, at..body.end, b";}");
        if code[skip_space(end)..body.end].starts_with(';') {
            end = skip_space(end) + 1;
        }
        if is_test {
            tests.push(start..end);
        } else if let Some(head) = MODULE.captures(&code[at..end]).filter(|_| depth < DEEPEST)
            && code[..end].ends_with('}')
        {
            walk(
                code,
                at + head[0].len()..end - 1,
                format!("{path}::{}", &head[1]),
                depth + 1,
                found,
            );
        }
        at = skip_space(end);
    }
    found.push(Module { path, tests, end: body.end });
}

/// Just past the first of `closers` that is outside all brackets.
fn end_of(code: &str, within: Range<usize>, closers: &[u8]) -> usize {
    let mut depth = 0_usize;
    let closes = |byte: u8| {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && closers.contains(&byte)
    };
    code[within.clone()].bytes().position(closes).map_or(within.end, |at| within.start + at + 1)
}

/// The same length as `source`, with spaces for its comments and literals. An outer doc comment
/// becomes an attribute, which it is, so that it goes with its item.
fn blank_literals(source: &str) -> String {
    let mut code = String::with_capacity(source.len());
    while code.len() < source.len() {
        let rest = &source[code.len()..];
        let token = first_token(rest);
        match token.kind {
            TokenKind::LineComment | TokenKind::BlockComment { .. } | TokenKind::Literal { .. } => {
                let kept = if rest.starts_with("///") { "#[]" } else { "" };
                code.extend(kept.chars().chain(std::iter::repeat_n(' ', token.len - kept.len())));
            }
            // The lexer is older than raw C strings, and reads them once their `c` is gone.
            _ if &rest[..token.len] == "cr" => code.push('c'),
            _ => code += &rest[..token.len],
        }
    }
    code
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn words(source: &str) -> String {
        source.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn braces_in_comments_and_literals_end_no_item() {
        let test = "/// Doc }\n#[cfg(all(test, unix))]\nmod t { fn f<'a>(_: &'a u8) { \
            ('}', '\\'', \"}\\\"\", r#\"\"}\"#, cr#\"\"}\"#); /* /* } */ } */ // }\n } }";
        let source = format!(
            "#![allow(x)]\n{test}\n#[cfg(not(test))] fn real() {{}} // #[test] fn x() {{}}"
        );
        assert_eq!(tests_of(&source), [test]);
    }

    #[test]
    fn tests_go_back_into_the_module_that_they_came_from() {
        let agents =
            "fn a() { 2 } #[test] fn own() {} mod m { fn b() {} #[cfg(test)] use x::{y}; }";
        let truth = "#[cfg(test)] mod tests; fn a() { 1 } pub mod m { #[tokio::test] fn t() {} }";
        assert_eq!(
            words(&graft(agents, truth)),
            "fn a() { 2 } mod m { fn b() {} #[tokio::test] fn t() {} } #[cfg(test)] mod tests;"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn broken_source_is_no_panic_and_grafting_a_file_on_itself_changes_nothing(
            [a, b] in prop::array::uniform2(
                r##"(#\[test\]|#!|mod m \{|fn f\(\) \{\}|///|/\*|r#|[{}\[\]();"'\\é#\n ]){0,30}"##
            ),
        ) {
            prop_assert!(graft(&a, &b).len() >= without_tests(&a).len() || tests_of(&b).is_empty());
            prop_assert_eq!(graft(&a, &a), a);
        }

        #[test]
        fn a_graft_has_the_true_tests_and_the_agents_code(
            [agents, truth] in prop::array::uniform2(
                r#"((#\[test\] )?fn [a-z]\(\) \{ ("\}"|'\{'|/\* #\[test\] \*/|1) \} ){0,6}"#
            ),
        ) {
            let grafted = graft(&agents, &truth);
            prop_assert_eq!(tests_of(&truth).len(), truth.matches("#[test] fn").count());
            prop_assert_eq!(tests_of(&grafted), tests_of(&truth));
            prop_assert_eq!(words(&without_tests(&grafted)), words(&without_tests(&agents)));
        }
    }
}
