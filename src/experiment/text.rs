//! Small pieces of text that every layer needs.

use std::borrow::Cow;

use encoding_rs::UTF_8;
use regex::Regex;

/// Such as "1 task" or "3 tasks".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// For what programs print. Bytes that are not UTF-8 become U+FFFD.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode_without_bom_handling(bytes).0
}

/// For a file that an editor may have saved: like `lossy`, but a byte order mark picks the encoding.
pub fn as_saved(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// For a regular expression that is written in the source.
pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}
