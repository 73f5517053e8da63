//! Takes the values of `sandbox.env` out of text. Redact a text before cutting it.

use std::cmp::Reverse;
use std::ffi::OsString;

use super::patch::Patch;

/// A shorter value, such as `1` or `true`, stands in any text by chance.
const SHORTEST_VALUE: usize = 6;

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
                secrets.push((spelling, format!("[redacted:{name}{part}]")));
            }
        }
        secrets.retain(|(spelling, _)| spelling.len() >= SHORTEST_VALUE);
        secrets.sort_by_cached_key(|(spelling, mark)| {
            (Reverse(spelling.len()), mark.len(), mark.clone())
        });
        Self(secrets)
    }

    /// For the names of tests, which must stay the same when a value such as `staging` changes.
    pub fn sparing_words(&self) -> Self {
        let is_word = |text: &str| text.len() < 16 && text.chars().all(char::is_alphabetic);
        Self(self.0.iter().filter(|(spelling, _)| !is_word(spelling)).cloned().collect())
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

    /// A patch is stored redacted, and applies only with its values back in.
    pub fn restored(&self, patch: &Patch) -> Patch {
        let secrets = self.0.iter().rev();
        Patch(secrets.fold(patch.0.clone(), |text, (spelling, mark)| text.replace(mark, spelling)))
    }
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
        assert_eq!(redactor("staging").sparing_words().redacted("on_staging".into()), "on_staging");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_patch_comes_back_as_it_was(value in "[ab\"]{6,8}(\n[ab]{6})?", around in "[ab\n]{0,30}") {
            let (redactor, text) = (redactor(&value), format!("{around}{value}{around}"));
            let stored = redactor.redacted(text.clone());
            prop_assert!(value.lines().all(|line| !stored.contains(line)));
            prop_assert_eq!(redactor.restored(&Patch(stored)).0, text);
        }
    }
}
