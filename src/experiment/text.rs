//! Small pieces of text that every layer needs.

/// Such as "1 task" or "3 tasks".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
