//! Takes the values of `sandbox.env` out of text. Redact a text before cutting it.

use std::cmp::Reverse;
use std::ffi::OsString;

use super::digest::digest;
use super::patch::Patch;

/// A shorter value, such as `1` or `true`, stands in any text by chance.
const SHORTEST_VALUE: usize = 6;

/// Starts the first line of a patch that held a value. A digest of the true patch ends the line.
const PATCH_HEADER: &str = "# Values of sandbox.env are redacted below. Checksum: ";
const MARK: &str = "[redacted:";
/// Where the agent itself wrote a mark.
const ESCAPED_MARK: &str = "[redacted::";

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the patch holds a value of sandbox.env, which has changed since")]
pub struct ChangedValue;

/// Each way in which a value may be spelt, with what stands in for it. The longest is first.
#[derive(Clone, Default)]
pub struct Redactor(Vec<(String, String)>);

impl Redactor {
    /// Of the variables that `names` lists, in any letter case.
    pub fn new(names: &[String], all: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let is_named = |name: &OsString| names.iter().any(|it| name.eq_ignore_ascii_case(it));
        let mut secrets = Vec::new();
        for (name, value) in all.into_iter().filter(|(name, _)| is_named(name)) {
            let name = name.to_string_lossy();
            for (number, spelling) in spellings(&value.to_string_lossy()).into_iter().enumerate() {
                let part = if number == 0 { String::new() } else { format!(".{number}") };
                secrets.push((spelling, format!("{MARK}{name}{part}]")));
            }
        }
        secrets.retain(|(spelling, _)| spelling.len() >= SHORTEST_VALUE);
        secrets.sort_by_cached_key(|(spelling, mark)| {
            (Reverse(spelling.len()), mark.len(), mark.clone())
        });
        Self(secrets)
    }

    /// It changes with any value. `None` if there is nothing to redact.
    pub fn digest(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| digest(&self.0))
    }

    pub fn redact(&self, text: &mut String) {
        for (spelling, mark) in &self.0 {
            if text.contains(spelling) {
                *text = text.replace(spelling, mark);
            }
        }
    }

    pub fn redact_all<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        texts.into_iter().for_each(|text| self.redact(text));
    }

    pub fn redacted(&self, mut text: String) -> String {
        self.redact(&mut text);
        text
    }

    pub fn redact_patch(&self, patch: &mut Patch) {
        if self.0.iter().any(|(spelling, _)| patch.0.contains(spelling)) {
            let body = self.redacted(patch.0.replace(MARK, ESCAPED_MARK));
            patch.0 = format!("{PATCH_HEADER}{}\n{body}", checksum(patch));
        }
    }

    /// The patch as the agent wrote it, byte for byte.
    pub fn restored(&self, patch: &Patch) -> Result<Patch, ChangedValue> {
        let Some((expected, body)) = split_header(patch) else { return Ok(patch.clone()) };
        let secrets = self.0.iter().rev();
        let text = secrets.fold(body.to_owned(), |text, (value, mark)| text.replace(mark, value));
        let restored = Patch(text.replace(ESCAPED_MARK, MARK));
        (checksum(&restored) == expected).then_some(restored).ok_or(ChangedValue)
    }
}

/// For a page that is passed on: with the checksum, a reader could test guesses at a value.
pub fn remove_checksum(patch: &mut Patch) {
    if let Some((_, body)) = split_header(patch) {
        patch.0 = body.to_owned();
    }
}

fn split_header(patch: &Patch) -> Option<(&str, &str)> {
    patch.0.strip_prefix(PATCH_HEADER)?.split_once('\n')
}

fn checksum(patch: &Patch) -> String {
    format!("{:.12}", digest(patch))
}

/// Line by line, since a patch starts each line with a sign. Each also as JSON has it, and the
/// password of an address by itself.
fn spellings(value: &str) -> Vec<String> {
    let lines = || value.lines().map(str::trim);
    let escaped = lines().map(|line| line.replace('\\', "\\\\").replace('"', "\\\""));
    let login = value.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
    let password = login.and_then(|(login, _)| login.split_once(':')).map(|(_, word)| word.into());
    lines().map(String::from).chain(escaped).chain(password).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn redactor(value: &str) -> Redactor {
        let all = [("Token", value), ("OTHER", "not named")];
        Redactor::new(&["TOKEN".into()], all.map(|(name, value)| (name.into(), value.into())))
    }

    #[test]
    fn every_spelling_of_a_named_value_goes() {
        let cases = [
            ("hunter22", "is hunter22, not named", "is [redacted:Token], not named"),
            ("true", "it is true", "it is true"),
            ("line one\r\nline two\n", "+line two", "+[redacted:Token.1]"),
            (r#"say "hi""#, r#"{"a":"say \"hi\""}"#, r#"{"a":"[redacted:Token.1]"}"#),
            ("pg://me:p@ssword@db/x", "bad p@ssword", "bad [redacted:Token.2]"),
        ];
        for (value, text, shown) in cases {
            assert_eq!(redactor(value).redacted(text.into()), shown);
        }
    }

    #[test]
    fn only_a_patch_that_held_the_value_needs_it_again() {
        let (mut holding, mut plain) =
            (Patch("+staging".into()), Patch("+[redacted:Token]".into()));
        redactor("staging").redact_patch(&mut holding);
        redactor("staging").redact_patch(&mut plain);
        for other in [redactor("production"), Redactor::default()] {
            assert_eq!(other.restored(&holding), Err(ChangedValue));
            assert_eq!(other.restored(&plain).unwrap().0, "+[redacted:Token]");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_patch_comes_back_as_it_was(
            value in "[ab\"]{6,8}(\n[ab]{6})?",
            around in r"([ab\n]|\[redacted::?Token\]){0,30}",
        ) {
            let (redactor, patch) = (redactor(&value), Patch(format!("{around}{value}{around}")));
            let mut stored = patch.clone();
            redactor.redact_patch(&mut stored);
            prop_assert!(value.lines().all(|line| !stored.0.contains(line)));
            prop_assert_eq!(redactor.restored(&stored), Ok(patch));
        }
    }
}
