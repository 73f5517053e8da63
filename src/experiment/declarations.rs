//! Finds what a line of source declares, in the common languages, and its signature.

use std::sync::LazyLock;

use regex::Regex;

use super::text::pattern;

static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\p{L}_][\w]*"));
const MODIFIERS: &str = r"^\s*(?:(?:pub(?:\([^)]*\))?|export|default|declare|async|unsafe|const|static|public|protected|private|abstract|final|get|set)\s+)*";
/// Each names what it defines in its first group. The last is a method with no keyword.
static DEFINITIONS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r"(?:def|fn|function\*?|func(?:\s*\([^)]*\))?|class|struct|enum|trait|interface|type|macro_rules!)\s+(\w+)",
        r"(?:(?:let|var|const)\s+|[\w.]+\.)?(\w+)\s*[=:]\s*(?:async\s*)?(?:function\b|\([^()]*\)\s*(?::[^=]+)?=>)",
        r"impl\b.*\bfor\s+&?(\w+)",
        r"(?:[\w<>\[\]*&]+\s+){0,2}\*?(\w+)\s*\([^;()]*\)\s*(?::[^{=]+)?\{",
    ]
    .map(|rest| pattern(&format!("{MODIFIERS}{rest}")))
});
static CONSTANT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"{MODIFIERS}const\s+(\w+)")));
static CONTAINER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"{MODIFIERS}(?:class|impl|trait|interface|struct|enum|mod|type)\b"))
});
const CONTROL: [&str; 9] =
    ["if", "for", "while", "switch", "catch", "match", "return", "function", "with"];
const MOST_SIGNATURE_LINES: usize = 20;

pub fn names(text: &str) -> impl Iterator<Item = &str> {
    NAME.find_iter(text).map(|name| name.as_str())
}

/// Only what a keyword such as `fn` or `const` declares.
pub fn declared_name(line: &str) -> Option<&str> {
    let found = DEFINITIONS[0].captures(line).or_else(|| CONSTANT.captures(line))?;
    Some(found.get(1)?.as_str()).filter(|name| !name.starts_with(char::is_numeric))
}

/// Also methods and functions that no keyword declares, but no constants.
pub fn defined_name(line: &str) -> Option<&str> {
    let name =
        DEFINITIONS.iter().find_map(|definition| definition.captures(line))?.get(1)?.as_str();
    let is_control =
        names(line).next().is_some_and(|first| first != "function" && CONTROL.contains(&first));
    (!is_control && !CONTROL.contains(&name)).then_some(name)
}

/// The definition that starts `lines`, on one line and up to where its body begins, with the
/// number of lines that it took.
pub fn signature(lines: &[&str]) -> (String, usize) {
    let colon_opens_body = names(lines[0])
        .find(|word| *word != "async")
        .is_some_and(|word| word == "def" || word == "class");
    let (mut text, mut depth) = (String::new(), 0_usize);
    for (count, line) in lines.iter().take(MOST_SIGNATURE_LINES).enumerate() {
        let line =
            line.split("  #").next().unwrap_or(line).split(" //").next().unwrap_or(line).trim();
        for (at, letter) in line.char_indices() {
            let opens_body = matches!(letter, '{' | ';')
                || line[at..].starts_with("=>")
                || (letter == ':' && colon_opens_body);
            if depth == 0 && opens_body {
                return (tidy(&text), count + 1);
            }
            depth = (depth + usize::from("([".contains(letter)))
                .saturating_sub(usize::from(")]".contains(letter)));
            text.push(letter);
        }
        if depth == 0 {
            return (tidy(&text), count + 1);
        }
        text.push(' ');
    }
    (tidy(lines[0]), 1)
}

fn tidy(signature: &str) -> String {
    signature.trim().replace("( ", "(").replace(", )", ")").replace(" )", ")")
}

/// The line of the class or block that holds the line `at`. `Err` if that is a function, whose
/// inner names nobody outside can use.
pub fn container(lines: &[&str], at: usize) -> Result<Option<usize>, InsideFunction> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let opens = |line: &&str| {
        !line.trim().is_empty()
            && !line.trim_start().starts_with(['#', '/', '*', ')', '}', '{', '>'])
            && line.trim() != "where"
    };
    let Some(outer) =
        lines[..at].iter().rposition(|line| opens(line) && indent(line) < indent(lines[at]))
    else {
        return Ok(None);
    };
    match (CONTAINER.is_match(lines[outer]), defined_name(lines[outer])) {
        (true, _) => container(lines, outer).map(|_| Some(outer)),
        (false, Some(_)) => Err(InsideFunction),
        (false, None) => container(lines, outer),
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct InsideFunction;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_signature_ends_where_the_body_begins() {
        for (source, name, expected) in [
            (
                "def get(self, key: str = {}) -> int: return 1",
                "get",
                "def get(self, key: str = {}) -> int",
            ),
            ("def f(\n    a,  # why\n    b,\n):\n    pass", "f", "def f(a, b)"),
            (
                "pub const fn new(a: [u8; 2]) -> Self { Self(a) }",
                "new",
                "pub const fn new(a: [u8; 2]) -> Self",
            ),
            ("impl<T> Default for Cache<T> {", "Cache", "impl<T> Default for Cache<T>"),
            ("export const sum = (a, b) => a + b;", "sum", "export const sum = (a, b)"),
            ("exports.parse = function (args) {", "parse", "exports.parse = function (args)"),
            ("  async peek(key) { return this.map[key] }", "peek", "async peek(key)"),
            ("func (c *Cache) Len() int { return c.n }", "Len", "func (c *Cache) Len() int"),
            ("double() { echo $(($1 * 2)); }", "double", "double()"),
        ] {
            let lines: Vec<&str> = source.lines().collect();
            assert_eq!(
                (defined_name(lines[0]), signature(&lines).0.as_str()),
                (Some(name), expected)
            );
        }
        assert_eq!(
            ["if (ready) {", "} else if (a) {", "total = f(x)", "match parse(x) {"]
                .map(defined_name),
            [None; 4]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_signature_holds_any_of_its_body(arguments in "[a-zé, :=]{0,12}", body in "[ -~é]{0,20}") {
            for line in [format!("fn f({arguments}) {{ SECRET{body}"), format!("def f({arguments}): SECRET{body}")] {
                prop_assert!(!signature(&[&line]).0.contains("SECRET"));
            }
        }
    }
}
