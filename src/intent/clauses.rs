//! Cuts an input into the clauses that a judge is asked about.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::experiment::text::pattern;

const MOST_CLAUSES: usize = 24;
const FILLERS: &str = "the and for that this with you can please could would should also not but \
    are was were has have had its there then them they from into now let lets just still when what \
    why how all any some does did don doesn isn our your will like need want make see one out too";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clause {
    /// Where it begins in the input.
    pub start: usize,
    pub text: String,
}

/// Sentences, lines, and parts joined by words such as "and also". Fenced code is in none.
pub fn clauses(input: &str) -> Vec<Clause> {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| {
        let verbs = "add|fix|update|remove|write|make|rename|create|delete|bump|document|change";
        let joint = format!(r",? +(and (?:also|then|{verbs}) )|, +(also )");
        pattern(&format!(r"(?s)```.*?(?:```|$)|\n+|[^\s.\d][.?!;]+ +|\d[?!;] +|{joint}"))
    });
    let (mut all, mut start) = (Vec::new(), 0);
    let mut add = |start: usize, end: usize| {
        let text = input[start..end].trim();
        if text.contains(char::is_alphanumeric) {
            all.push(Clause { start, text: text.to_owned() });
        }
    };
    for found in BREAK.captures_iter(input) {
        let whole = found.get_match();
        let (end, next) = match found.get(1).or(found.get(2)) {
            Some(joint) => (whole.start(), joint.start()),
            None if whole.as_str().starts_with("```") => (whole.start(), whole.end()),
            None if ["e.g. ", "i.e. "].iter().any(|it| input[..whole.end()].ends_with(it)) => {
                continue;
            }
            None => (whole.end(), whole.end()),
        };
        add(start, end);
        start = next;
    }
    add(start, input.len());
    // What is asked stands before or after a paste, not in it.
    if all.len() > MOST_CLAUSES {
        all.drain(MOST_CLAUSES * 2 / 3..all.len() - MOST_CLAUSES / 3);
    }
    if all.is_empty() { vec![Clause { start: 0, text: input.trim().to_owned() }] } else { all }
}

/// On one line, and cut after so many letters.
pub fn shortened(text: &str, letters: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut line: Vec<char> = words.skip(1).take(letters + 1).collect();
    if line.len() > letters {
        line.truncate(letters - 1);
        line.push('…');
    }
    line.into_iter().collect()
}

/// The words that tell what a text is about, cut to a common stem.
pub fn topics(text: &str) -> BTreeSet<String> {
    static SKIPPED: LazyLock<BTreeSet<&str>> =
        LazyLock::new(|| FILLERS.split_whitespace().collect());
    let words = text.split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase);
    let telling = words.filter(|word| word.len() > 2 && !SKIPPED.contains(word.as_str()));
    let stem = |word: String| {
        let cut = ["ing", "ed", "es", "s", "e"].iter().find_map(|end| word.strip_suffix(end));
        cut.filter(|stem| stem.len() > 2).unwrap_or(&word).to_owned()
    };
    telling.map(stem).collect()
}
