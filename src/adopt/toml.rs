//! Where a key of a TOML file may be changed, added or removed.

use std::ops::Range;

use serde_json::Value;
use toml::de::DeTable;

pub fn parse(text: &str) -> Result<Value, String> {
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
        format!("{} at line {}", error.message(), before.matches('\n').count() + 1)
    })?;
    serde_json::to_value(table).map_err(|error| error.to_string())
}

/// Parts of the text, each with what would take its place. The tidiest way comes first. Which of
/// them is valid depends on how the file writes its tables.
pub fn edits(
    text: &str,
    key: &[String],
    value: Option<&Value>,
) -> Option<Vec<(Range<usize>, String)>> {
    let root = DeTable::parse(text).ok()?.into_inner();
    // The name and the value of each part of the key that the file has.
    let mut found = Vec::new();
    let mut table = Some(&root);
    for part in key {
        let Some((name, value)) = table.and_then(|it| it.iter().find(|it| it.0.get_ref() == part))
        else {
            break;
        };
        found.push((name.span(), value.span()));
        table = value.get_ref().as_table();
    }
    let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
    let own = found.get(key.len() - 1);
    let Some(value) = value else {
        let (name, value) = own?;
        let line_start = text[..name.start].rfind('\n').map_or(0, |end| end + 1);
        let rest = &text[value.end..line_end(value.end)];
        // A comment beside it is the user's.
        let line = line_start..value.end + rest.find('#').unwrap_or(rest.len());
        let with_comma = name.start..value.end + rest.find(',').map_or(0, |comma| comma + 1);
        return Some(vec![(line, String::new()), (with_comma, String::new())]);
    };
    let value = toml::Value::try_from(value).ok()?;
    if let Some((_, old)) = own {
        return Some(vec![(old.clone(), value.to_string())]);
    }
    let new_line = |at: usize, line: String| {
        let lead = if at == 0 || text[..at].ends_with('\n') { "" } else { "\n" };
        (at..at, format!("{lead}{line}\n"))
    };
    let mut ways = Vec::new();
    for (depth, (_, parent)) in found.iter().enumerate().rev() {
        let entry = format!("{} = {value}", dotted(&key[depth + 1..]));
        ways.push(new_line(line_end(parent.end), entry.clone()));
        let inside = parent.start + 1..parent.start + 1;
        ways.extend([(inside.clone(), format!(" {entry},")), (inside, entry)]);
    }
    let is_plain = |value: &&toml::Spanned<toml::de::DeValue>| {
        value.get_ref().as_table().is_none() && !text[value.span()].starts_with("[[")
    };
    let last_plain = root.values().filter(is_plain).map(|value| value.span().end).max();
    let top = last_plain.or(text.starts_with("#:schema").then_some(0)).map_or(0, line_end);
    ways.push(new_line(top, format!("{} = {value}", dotted(key))));
    let (last, parents) = key.split_last()?;
    let last = dotted(std::slice::from_ref(last));
    ways.push(new_line(text.len(), format!("\n[{}]\n{last} = {value}", dotted(parents))));
    Some(ways)
}

fn dotted(key: &[String]) -> String {
    let is_bare = |it: &str| it.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    let part = |it: &String| if is_bare(it) { it.clone() } else { Value::from(&**it).to_string() };
    key.iter().map(part).collect::<Vec<_>>().join(".")
}
