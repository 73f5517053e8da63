//! Changes one key of a settings file, and leaves every other byte as it is.

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{json, toml};

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
}

/// A part of a text, and what takes its place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|end| end == "toml") { Self::Toml } else { Self::Json }
    }

    /// An object, or why not. The reason quotes nothing, since settings may hold a key.
    pub fn parse(self, text: &str) -> Result<Value, String> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        let settings = match self {
            _ if text.trim().is_empty() => json!({}),
            Self::Json => text.parse().map_err(|error: serde_json::Error| error.to_string())?,
            Self::Toml => toml::parse(text)?,
        };
        settings.is_object().then_some(settings).ok_or("it is not an object".into())
    }

    /// Sets a key, or without a value removes it. It returns what would take that back.
    pub fn edit(self, text: &mut String, key: &[String], value: Option<&Value>) -> Option<Splice> {
        let mut wanted = self.parse(text).ok()?;
        let (last, parents) = key.split_last()?;
        let mut parent = wanted.as_object_mut()?;
        for name in parents {
            parent = parent.entry(name).or_insert(json!({})).as_object_mut()?;
        }
        match value {
            Some(value) => parent.insert(last.clone(), value.clone()),
            None => parent.remove(last),
        };
        let body = text.trim_start_matches(BYTE_ORDER_MARK);
        let start = text.len() - body.len();
        let line_end = if body.contains("\r\n") { "\r\n" } else { "\n" };
        let ways = match self {
            Self::Json => Vec::from_iter(json::edit(body, key, value)),
            Self::Toml => toml::edits(body, key, value)?,
        };
        // Whatever the layout, an edit counts only if the file then says just what it should.
        let wanted = without_empty_objects(wanted);
        ways.into_iter().find_map(|(range, new)| {
            let range = start + range.start..start + range.end;
            let mut edited = text.clone();
            let back = Splice { range, text: new.replace('\n', line_end) }.apply(&mut edited)?;
            (without_empty_objects(self.parse(&edited).ok()?) == wanted).then(|| {
                *text = edited;
                back
            })
        })
    }
}

impl Splice {
    /// Returns the splice that takes it back. `None` if it doesn't fit the text.
    pub fn apply(&self, text: &mut String) -> Option<Self> {
        let old = text.get(self.range.clone())?.to_owned();
        text.replace_range(self.range.clone(), &self.text);
        Some(Self { range: self.range.start..self.range.start + self.text.len(), text: old })
    }
}

fn without_empty_objects(value: Value) -> Value {
    let Value::Object(members) = value else { return value };
    let members = members.into_iter().map(|(name, value)| (name, without_empty_objects(value)));
    members.filter(|(_, value)| *value != json!({})).collect()
}

pub fn value_at<'a>(settings: &'a Value, key: &[impl AsRef<str>]) -> Option<&'a Value> {
    key.iter().try_fold(settings, |value, name| value.get(name.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text with the key set. Undoing that gives the same bytes, and removing a new key the
    /// same settings.
    fn set(format: Format, before: &str, key: &str) -> String {
        let key: Vec<String> = key.split('.').map(Into::into).collect();
        let mut text = before.to_owned();
        let back = format.edit(&mut text, &key, Some(&json!("x"))).expect(before);
        let mut undone = text.clone();
        back.apply(&mut undone);
        assert_eq!(undone, before);
        let mut removed = text.clone();
        format.edit(&mut removed, &key, None).expect(&text);
        assert_eq!(value_at(&format.parse(&removed).unwrap(), &key), None);
        text
    }

    #[test]
    fn json_keeps_its_layout() {
        for (before, key, after) in [
            ("", "a", "{\n  \"a\": \"x\"\n}\n"),
            ("{}\n", "a.b", "{\n  \"a\": {\n    \"b\": \"x\"\n  }\n}\n"),
            (r#"{"b": [1,  2]}"#, "a", r#"{"b": [1,  2], "a": "x"}"#),
            (r#"{"a":1,"b":{"a":2},"a":3}"#, "b.a", r#"{"a":1,"b":{"a":"x"},"a":3}"#),
            (
                "\u{feff}{\r\n\t\"b\": 1\r\n}",
                "a",
                "\u{feff}{\r\n\t\"b\": 1,\r\n\t\"a\": \"x\"\r\n}",
            ),
        ] {
            assert_eq!(set(Format::Json, before, key), after);
        }
    }

    #[test]
    fn toml_keeps_its_comments_and_a_top_key_stays_out_of_tables() {
        for (before, key, after) in [
            ("a = 'y' # why\n", "a", "a = \"x\" # why\n"),
            ("# of t\n[t]\na = 1\n", "a", "a = \"x\"\n# of t\n[t]\na = 1\n"),
            ("#:schema s\n[t]\n", "a", "#:schema s\na = \"x\"\n[t]\n"),
            ("b = 1 # c\r\n\r\n[t]\r\n", "a", "b = 1 # c\r\na = \"x\"\r\n\r\n[t]\r\n"),
            ("b = 1", "a", "b = 1\na = \"x\"\n"),
            ("[t] # c\nb = 1\n", "t.a", "[t] # c\na = \"x\"\nb = 1\n"),
            ("t = { b = 1 }\n", "t.a", "t = { a = \"x\", b = 1 }\n"),
            ("b = 1\n", "t.a", "b = 1\nt.a = \"x\"\n"),
        ] {
            assert_eq!(set(Format::Toml, before, key), after);
        }
    }
}
