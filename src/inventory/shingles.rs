//! A text as runs of eight words.
//!
//! In a script without spaces, a word runs to the next punctuation mark.

use std::sync::LazyLock;

use regex::Regex;

use crate::experiment::markdown::prose;
use crate::experiment::text::pattern;

pub const WORDS: usize = 8;
const FNV_START: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;

/// Accents and vowel signs that are characters of their own.
static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\p{M}"));

/// A hash of each word outside fenced code, in lower case.
pub fn words(text: &str) -> Vec<u64> {
    let is_mark = |it: char| !it.is_ascii() && MARK.is_match(it.encode_utf8(&mut [0; 4]));
    let mut words = Vec::new();
    for (_, line) in prose(text) {
        let mut word = None;
        for letter in line.to_lowercase().chars() {
            if letter.is_alphanumeric() || (word.is_some() && is_mark(letter)) {
                word = Some((word.unwrap_or(FNV_START) ^ letter as u64).wrapping_mul(FNV_PRIME));
            } else {
                words.extend(word.take());
            }
        }
        words.extend(word);
    }
    words
}

/// A hash of each shingle, in order. Fewer than eight words are one shingle, and none are none.
pub fn shingles(words: &[u64]) -> Vec<u64> {
    let mix =
        |hash: u64, word: &u64| (hash.rotate_left(27) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    words.windows(words.len().clamp(1, WORDS)).map(|run| run.iter().fold(1, mix)).collect()
}
