//! Where a key of a JSON object is changed, added or removed.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::value::RawValue;
use serde_json::{Value, json};

const USUAL_INDENT: &str = "  ";

/// A part of the text, and what takes its place.
pub fn edit(text: &str, key: &[String], value: Option<&Value>) -> Option<(Range<usize>, String)> {
    if text.trim().is_empty() {
        return Some((0..text.len(), format!("{:#}\n", nested(key, value?))));
    }
    edit_object(text, text.trim(), key, value)
}

fn edit_object(
    text: &str,
    object: &str,
    key: &[String],
    value: Option<&Value>,
) -> Option<(Range<usize>, String)> {
    let span = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start..start + part.len()
    };
    let members: HashMap<String, &RawValue> = serde_json::from_str(object).ok()?;
    let ends = members.values().map(|member| span(member.get()).end);
    let inside = span(object).start + 1..span(object).end - 1;
    let (name, rest) = key.split_first()?;
    match (members.get(name).map(|member| member.get()), value) {
        (Some(member), _) if !rest.is_empty() => edit_object(text, member, rest, value),
        (Some(member), Some(value)) => Some((span(member), value.to_string())),
        (Some(member), None) => {
            let end = span(member).end;
            let removed = match ends.filter(|other| *other < end).max() {
                Some(previous) => previous..end,
                None if members.len() == 1 => inside,
                None => inside.start..end + text[end..].find(',')? + 1,
            };
            Some((removed, String::new()))
        }
        (None, value) => {
            let value = nested(rest, value?);
            let Some(end) = ends.max() else {
                let indent = indent_of_line(text, inside.start);
                let object_text = format!("{:#}", json!({ name: value }));
                return Some((span(object), object_text.replace('\n', &format!("\n{indent}"))));
            };
            let first = inside.start + text[inside.clone()].find('"')?;
            if !text[inside.start..first].contains('\n') {
                return Some((end..end, format!(", {}: {value}", json!(name))));
            }
            let indent = indent_of_line(text, first);
            let step =
                indent.strip_prefix(indent_of_line(text, inside.start)).unwrap_or(USUAL_INDENT);
            let indented = |line: &str| {
                let depth = (line.len() - line.trim_start().len()) / USUAL_INDENT.len();
                format!("\n{indent}{}{}", step.repeat(depth), line.trim_start())
            };
            let member: String =
                format!("{}: {value:#}", json!(name)).lines().map(indented).collect();
            Some((end..end, format!(",{member}")))
        }
    }
}

fn nested(key: &[String], value: &Value) -> Value {
    key.iter().rfold(value.clone(), |inner, name| json!({ name: inner }))
}

fn indent_of_line(text: &str, within: usize) -> &str {
    let line = text[..within].rsplit('\n').next().unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}
