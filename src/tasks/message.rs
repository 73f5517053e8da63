//! What a commit's message asks for. Pure.

use std::sync::LazyLock;

use regex::Regex;

use crate::experiment::text::pattern;

static TRAILER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^(([a-z]+-)+(by|id|on|to|url)|cc|refs?|see-also|link|bug|pr|git-svn-id):\s|^\(cherry picked from|^(fix(e[sd])?|close[sd]?|resolve[sd]?|see):? +(#|https?://)\S+$|^#? ?conflicts:|^#\t|^-{3,}$",
    )
});
static MERGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^Merge (pull request|branch|remote-tracking branch|tag|commit|PR) ")
});
/// Hexadecimal, with a digit and a letter both, so neither a word nor a number.
static HASH: LazyLock<Regex> = LazyLock::new(|| pattern(r" ?\b[0-9a-f]{7,64}\b"));
/// Numbers of issues and links to changes, which an agent can't follow, or could look up.
static POINTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^((fix(e[sd])?|close[sd]?|resolve[sd]?)? *#\d+[, ]*)+: *| *\(((fix(e[sd])?|close[sd]?|see) )?#\d+\)| ?https?://\S+/(commit|pull|compare)/\S+",
    )
});

/// The messages of a commit and of those that it merged, without trailers, hashes and git's own words.
pub fn request<'a>(messages: impl IntoIterator<Item = &'a str>) -> String {
    let mut paragraphs: Vec<String> = Vec::new();
    for message in messages {
        let lines = message
            .lines()
            .filter(|line| !TRAILER.is_match(line) && !MERGE.is_match(line))
            .map(without_pointers);
        let text = lines.collect::<Vec<_>>().join("\n");
        for paragraph in text.split("\n\n").map(|paragraph| paragraph.trim_matches('\n')) {
            if !paragraph.is_empty() && !paragraphs.iter().any(|earlier| earlier == paragraph) {
                paragraphs.push(paragraph.to_owned());
            }
        }
    }
    paragraphs.join("\n\n")
}

fn without_pointers(line: &str) -> String {
    let keep_unless_hash = |found: &regex::Captures| {
        let mixed = found[0].contains(|letter: char| letter.is_ascii_digit())
            && found[0].contains(char::is_alphabetic);
        if mixed { String::new() } else { found[0].to_owned() }
    };
    HASH.replace_all(&POINTER.replace_all(line, ""), keep_unless_hash).trim_end().to_owned()
}

/// Too little to work from: under four words, once those that every message has are left out.
pub fn is_terse(request: &str) -> bool {
    const EMPTY: [&str; 12] = [
        "fix", "fixes", "fixed", "update", "add", "test", "tests", "bug", "the", "a", "and", "for",
    ];
    let words = request.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let telling = words.filter(|word| {
        word.contains(char::is_alphabetic) && !EMPTY.contains(&word.to_lowercase().as_str())
    });
    // Scripts that leave no spaces between words say more in each.
    telling.map(|word| 1 + word.len() / 24).sum::<usize>() < 4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trailers_hashes_and_gits_own_words_are_dropped() {
        let merge = "Merge pull request #7 from fork/ttl\n\nExpire items on read (#7)";
        let inner = "Expire items on read\n\nBroken since 1a2b3c4d, when 1000000 items were defaced.\n\n\
                     Fixes #12\nSigned-off-by: A <a@example.com>\nChange-Id: I0123";
        assert_eq!(
            request([merge, inner]),
            "Expire items on read\n\nBroken since, when 1000000 items were defaced."
        );
        assert_eq!(
            request(["Fix #131, fix #2: Add cache_info().\r\n\r\nNote: it is slow."]),
            "Add cache_info().\n\nNote: it is slow."
        );
    }

    #[test]
    fn a_message_of_a_few_stock_words_is_terse() {
        assert_eq!(
            ["Fix the bug #12", "Update parser", "Reject empty keys in the parser"].map(is_terse),
            [true, true, false]
        );
    }
}
