//! One line for a request: a model's, if it keeps to the user's words, and else those themselves.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clauses::{shortened, topics};
use super::steps::InputKind;

const MOST_LETTERS: usize = 100;
pub const INSTRUCTIONS: &str = "Say in one line of at most 80 characters what the user asked a \
    coding agent for. Use the user's own words and language, and add nothing.";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    pub line: String,
}

pub fn own_words(words: &str, kind: InputKind) -> String {
    if kind == InputKind::Plan {
        let title =
            words.lines().map(|line| line.trim_matches(['#', '*', ' '])).find(|it| !it.is_empty());
        let title = title.unwrap_or("(its text is not in the transcript)");
        return shortened(&format!("Plan: {}", title.trim_start_matches("Plan: ")), MOST_LETTERS);
    }
    // A terminal leaves a dropped file as its quoted path, and a line break with a backslash.
    let words = words.trim().replace("\\\n", "\n");
    let is_path = |line: &str| line.starts_with("'/") && line.trim_end().ends_with('\'');
    let words = words.split_once('\n').filter(|it| is_path(it.0)).map_or(&*words, |it| it.1);
    let words = words.trim_start().trim_start_matches("- ").trim_start_matches("* ");
    shortened(
        words.strip_prefix("and ").unwrap_or(words).trim_end_matches([' ', ',']),
        MOST_LETTERS,
    )
}

/// Words that fit a line are their own summary.
pub fn needs_a_model(words: &str) -> bool {
    words.chars().nth(MOST_LETTERS).is_some()
}

impl Summary {
    /// One short line, two thirds of whose telling words are the user's.
    pub fn keeps_to(&self, words: &str) -> bool {
        let own = topics(&self.line);
        let users = topics(words);
        // A script without spaces has no words to match, so its letters are.
        let is_users = |word: &&String| {
            users.contains(*word) || !word.is_ascii() && word.chars().all(|it| words.contains(it))
        };
        !needs_a_model(&self.line)
            && !self.line.contains(char::is_control)
            && !own.is_empty()
            && 3 * own.iter().filter(is_users).count() >= 2 * own.len()
    }
}
