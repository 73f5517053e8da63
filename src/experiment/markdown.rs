//! The little of Markdown that context files need: front matter, fences and paragraphs.

use std::ops::Range;

/// What stands between the `---` lines at the top, and the offset of the rest.
pub fn front_matter(text: &str) -> Option<(&str, usize)> {
    let mut lines = text.split_inclusive('\n');
    let start = lines.next().filter(|line| line.trim_end() == "---")?.len();
    let mut end = start;
    for line in lines {
        if line.trim_end() == "---" {
            return Some((&text[start..end], end + line.len()));
        }
        end += line.len();
    }
    None
}

/// The lines outside fenced code, each with its offset and its line break. Not by CommonMark's
/// rules: instructions put fences inside tags and at any indent, and stored variants cut by this.
pub fn prose(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut offset = 0;
    let mut open = None::<(char, usize)>;
    text.split_inclusive('\n').filter_map(move |line| {
        offset += line.len();
        match (open, fence(line)) {
            (None, None) => return Some((offset - line.len(), line)),
            (None, Some((mark, length, _))) => open = Some((mark, length)),
            (Some((opener, least)), Some((mark, length, "")))
                if mark == opener && length >= least =>
            {
                open = None
            }
            _ => {}
        }
        None
    })
}

/// Its mark, how many there are, and what follows them.
fn fence(line: &str) -> Option<(char, usize, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
    let rest = line.trim_start_matches(mark);
    let length = line.len() - rest.len();
    (length >= 3 && !(mark == '`' && rest.contains('`'))).then_some((mark, length, rest))
}

/// Runs of lines between blank ones. Front matter, headings and fenced code are in none.
pub fn paragraphs(text: &str) -> Vec<Range<usize>> {
    let body = front_matter(text).map_or(0, |(_, rest)| rest);
    let mut found: Vec<Range<usize>> = Vec::new();
    for (offset, line) in prose(&text[body..]) {
        let heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
        let place = body + offset..body + offset + line.len();
        match found.last_mut() {
            _ if heading || line.trim().is_empty() => {}
            Some(last) if last.end == place.start => last.end = place.end,
            _ => found.push(place),
        }
    }
    found
}

/// Whatever the spaces and line breaks between the words.
pub fn opens_with(paragraph: &str, opening: &str) -> bool {
    let mut words = paragraph.split_whitespace();
    !opening.trim().is_empty() && opening.split_whitespace().all(|word| words.next() == Some(word))
}

/// Each opening takes out the last paragraph left that starts with its words. The error is an
/// opening that has none.
pub fn cut<'a>(text: &str, openings: &'a [String]) -> Result<String, &'a str> {
    let mut left = paragraphs(text);
    let mut gone = Vec::new();
    for opening in openings {
        let found = left.iter().rposition(|place| opens_with(&text[place.clone()], opening));
        gone.push(left.remove(found.ok_or(opening.as_str())?));
    }
    gone.sort_by_key(|place| place.start);
    let (mut kept, mut from) = (String::new(), 0);
    for place in gone {
        kept += &text[from..place.start];
        from = text.len() - text[place.end..].trim_start_matches(['\r', '\n']).len();
    }
    Ok(kept + &text[from..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_fence_ends_only_at_its_own_kind_and_length() {
        let text = "a\n````md\n```\nb\n```\n~~~~\n````\n```c``` d\n~~~\ne";
        assert_eq!(prose(text).map(|(_, line)| line).collect::<String>(), "a\n```c``` d\n");
    }

    #[test]
    fn a_fence_counts_inside_a_tag_and_a_list() {
        let text = "<example>\n    ```\na\n\nb\n    ```\n</example>\n1. c\n   ```\nd\n   ```\ne";
        let lines: String = prose(text).map(|(_, line)| line).collect();
        assert_eq!(lines, "<example>\n</example>\n1. c\ne");
    }

    #[test]
    fn an_opening_cuts_the_last_paragraph_that_starts_so() {
        let text = "---\nx: y\n---\n# Title\nRun the\ntests.\n\nKeep.\n\nRun the tests twice.\n";
        let once = ["Run the".to_owned()];
        assert_eq!(
            cut(text, &once).unwrap(),
            "---\nx: y\n---\n# Title\nRun the\ntests.\n\nKeep.\n\n"
        );
        assert_eq!(cut(text, &["x: y".to_owned()]), Err("x: y"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn cutting_every_paragraph_leaves_no_word_of_them(text in "(é|x|---|# h| |\r\n|\n){0,40}") {
            let all = paragraphs(&text).into_iter().rev();
            let openings: Vec<String> = all.map(|place| text[place].to_owned()).collect();
            let words = |text: &str| text.split_whitespace().count();
            let kept = cut(&text, &openings).unwrap();
            prop_assert_eq!(words(&kept) + words(&openings.join(" ")), words(&text));
        }
    }
}
