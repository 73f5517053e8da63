//! Text on its way into `records/`, which a team commits.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Deserializer, de};

use crate::experiment::problem::Problem;

/// The most that a post, a prompt or a lesson may hold.
pub const MOST_BYTES: usize = 64 << 10;
const GIST_LETTERS: usize = 160;

static KEY: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"\bsk-[A-Za-z0-9_-]{20,}",
        r"\b[sr]k_live_[A-Za-z0-9]{20,}",
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        r"\bgh[pousr]_[A-Za-z0-9]{30,}",
        r"\b(?:github_pat_|glpat-|xox[abprs]-|AIza)[A-Za-z0-9_-]{20,}",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s]*",
    ];
    Regex::new(&shapes.join("|")).expect("a valid pattern")
});

/// A name such as `sk-fading-circle-spinner` has only small letters.
fn is_key(found: &str) -> bool {
    found.starts_with("sk-ant-")
        || !found.starts_with("sk-")
        || found.contains(|it: char| it.is_ascii_digit() || it.is_ascii_uppercase())
}

pub fn holds_key(text: &str) -> bool {
    KEY.find_iter(text).any(|found| is_key(found.as_str()))
}

pub fn masked(text: &str) -> String {
    let mask = |found: &Captures| if is_key(&found[0]) { "[key]" } else { &found[0] }.to_owned();
    KEY.replace_all(text, mask).into_owned()
}

/// The start of a text, on one line and without keys.
pub fn gist(text: &str) -> String {
    let line = masked(text).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(GIST_LETTERS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// What someone wrote, as it is kept.
pub fn accepted(what: &str, text: &str) -> Result<String, Problem> {
    match text.trim() {
        "" => Err(Problem::input(format!("the {what} is empty"))),
        long if long.len() > MOST_BYTES => {
            Err(Problem::input(format!("the {what} is over the limit of {} KB", MOST_BYTES >> 10)))
        }
        text => Ok(masked(text)),
    }
}

pub fn accepted_if_given(what: &str, text: Option<&str>) -> Result<Option<String>, Problem> {
    text.filter(|text| !text.trim().is_empty()).map(|text| accepted(what, text)).transpose()
}

/// A kebab-case keyword, also where it is typed `Data Integrity` or `dataIntegrity`.
pub fn keyword<T: DeserializeOwned>(typed: &str) -> Result<T, Error> {
    static GAP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([a-z])([A-Z])|[\s_]+").expect("a valid pattern"));
    T::deserialize(StrDeserializer::new(&GAP.replace_all(typed.trim(), "$1-$2").to_lowercase()))
}

pub fn any_keyword<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<T, D::Error> {
    keyword(&String::deserialize(from)?).map_err(de::Error::custom)
}

/// The one of `all` whose id is `typed`, or the only one whose id starts so.
pub fn by_prefix<T>(
    what: &str,
    typed: &str,
    all: impl IntoIterator<Item = T>,
    id: impl Fn(&T) -> &str,
) -> Result<T, Problem> {
    let mut found: Vec<T> = all.into_iter().filter(|it| id(it).starts_with(typed)).collect();
    match (found.iter().position(|it| id(it) == typed), found.len()) {
        (Some(exact), _) => Ok(found.swap_remove(exact)),
        (None, 1) if !typed.is_empty() => Ok(found.swap_remove(0)),
        (None, 0) => Err(Problem::input(format!("there is no {what} `{typed}`"))),
        _ => Err(Problem::input(format!("`{typed}` starts the id of more than one {what}"))
            .help("type more of it")),
    }
}
