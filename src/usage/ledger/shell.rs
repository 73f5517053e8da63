//! What a shell command does, judged by its words. It is never run.

use std::path::Path;

/// A command is judged by this much of its start.
const MOST_BYTES: usize = 16 << 10;
const MOST_NESTING: usize = 4;

/// From the least telling to the most: a line does what its most telling command does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CommandKind {
    /// With the program's name.
    Other(String),
    Search,
    Read(Vec<String>),
    Edit(Vec<String>),
    Test,
}

const PASSED_OVER: &str =
    "sudo time env timeout nice nohup xargs exec command npx bunx pnpx then do else if while ! { (";
const IDLE: &str = "echo printf sleep true export set source . for done fi } ) pushd popd test [";
const RUNNERS: &str = "uv poetry pipenv pdm hatch bundle npm pnpm yarn bun deno";
const TEST_PROGRAMS: &str = "pytest py.test unittest tox nox jest vitest mocha ava playwright cypress rspec phpunit ctest bats \
    tsc tsgo mypy pyright ty ruff flake8 pylint eslint biome rubocop shellcheck golangci-lint";
const BUILD_TOOLS: &str =
    "cargo go make just mvn mvnw gradle gradlew dotnet swift mix bazel rake zig";
const CHECKS: &str = "test tests nextest check clippy vet lint typecheck verify spec e2e";
const SEARCHERS: &str =
    "rg grep egrep fgrep ag ack find fd ls tree wc which pwd du stat file locate";
const READERS: &str = "cat head tail less more bat nl sed awk jq diff od xxd";
const EDITORS: &str = "tee touch mv cp rm mkdir patch";

fn among(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|known| known == word)
}

pub fn command_kind(line: &str) -> CommandKind {
    patched(line).unwrap_or_else(|| nested(line, 0))
}

/// The files of a patch in the form of Codex's `apply_patch`, also within a string of code.
pub fn patched(text: &str) -> Option<CommandKind> {
    let (_, patch) = text.split_once("*** Begin Patch")?;
    let paths = patch.split(" File: ").skip(1).filter_map(|rest| rest.split(['\n', '\\']).next());
    Some(CommandKind::Edit(paths.map(|path| path.trim().to_owned()).collect()))
}

fn nested(line: &str, depth: usize) -> CommandKind {
    let (mut folder, mut best) = (String::new(), None);
    for (command, piped) in commands(&line[..line.floor_char_boundary(MOST_BYTES)]) {
        let words = shlex::split(command)
            .unwrap_or_else(|| command.split_whitespace().map(String::from).collect());
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        if let ["cd", to, ..] = words[..] {
            folder = within(&folder, to);
            continue;
        }
        let kind = single(&words, depth)
            .filter(|kind| !piped || matches!(kind, CommandKind::Edit(_) | CommandKind::Test));
        let moved = |paths: Vec<String>| paths.iter().map(|path| within(&folder, path)).collect();
        best = match (best, kind) {
            (Some(CommandKind::Read(old)), Some(CommandKind::Read(new))) => {
                Some(CommandKind::Read([old, moved(new)].concat()))
            }
            (best, Some(CommandKind::Read(paths))) => {
                best.max(Some(CommandKind::Read(moved(paths))))
            }
            (best, Some(CommandKind::Edit(paths))) => {
                best.max(Some(CommandKind::Edit(moved(paths))))
            }
            (best, kind) => best.max(kind),
        };
    }
    best.unwrap_or(CommandKind::Other("shell".into()))
}

fn within(folder: &str, path: &str) -> String {
    Path::new(folder).join(path).to_string_lossy().into_owned()
}

/// The simple commands of a line, each with whether it reads from a pipe, without here-documents.
fn commands(line: &str) -> Vec<(&str, bool)> {
    let bytes = line.as_bytes();
    let mut found = Vec::new();
    let (mut start, mut at, mut quote, mut piped, mut marker) = (0, 0, None, false, None);
    while at < bytes.len() {
        match (quote, bytes[at]) {
            (None | Some(b'"'), b'\\') => at += 1,
            (Some(open), byte) if byte == open => quote = None,
            (None, byte @ (b'"' | b'\'')) => quote = Some(byte),
            (None, b'<') if bytes[at..].starts_with(b"<<") && !bytes[at..].starts_with(b"<<<") => {
                let mut words = line[at + 2..].split(|it: char| !it.is_alphanumeric() && it != '_');
                marker = words.find(|word| !word.is_empty());
            }
            (None, b'&') if bytes[..at].ends_with(b">") || bytes[at..].starts_with(b"&>") => {}
            (None, byte @ (b';' | b'&' | b'|' | b'\n')) => {
                found.push((&line[start..at], piped));
                piped = byte == b'|' && !bytes[..at].ends_with(b"|");
                if let Some(marker) = marker.take_if(|_| byte == b'\n') {
                    let end = line[at..].find(&format!("\n{marker}"));
                    at = end.map_or(line.len(), |end| at + end + 1 + marker.len());
                    start = at;
                    continue;
                }
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    found.push((&line[start..], piped));
    found
}

/// `None` for a command that does nothing of note.
fn single(words: &[&str], depth: usize) -> Option<CommandKind> {
    let passed_over = |word: &&str| {
        among(PASSED_OVER, word)
            || word.contains('=')
            || word.starts_with(|it: char| it == '-' || it.is_ascii_digit())
    };
    let (first, rest) =
        words[words.iter().take_while(|word| passed_over(word)).count()..].split_first()?;
    let program = first.trim_start_matches('(').rsplit('/').next()?;
    let mut operands = rest
        .iter()
        .copied()
        .filter(|word| !word.starts_with(['-', '+']) && !word.contains(['<', '>']));
    let files = |skipped: usize| {
        let named =
            operands.clone().filter(|word| word.parse::<i64>().is_err() && !word.is_empty());
        named.skip(skipped).map(String::from).collect::<Vec<_>>()
    };
    let is_check =
        |word: &str| word.split([':', '-', '_', '.', '/']).any(|part| among(CHECKS, part));
    let inner = |words: &[&str]| (depth < MOST_NESTING).then(|| single(words, depth + 1)).flatten();
    let other = CommandKind::Other(program.to_owned());
    if let Some(file) = written(rest).filter(|_| among("cat echo printf", program)) {
        return Some(CommandKind::Edit(vec![file.to_owned()]));
    }
    Some(match (program, rest) {
        _ if among(IDLE, program) => return None,
        ("sh" | "bash" | "zsh", ["-c" | "-lc", line, ..]) if depth < MOST_NESTING => {
            nested(line, depth + 1)
        }
        (_, ["-m", module @ ..]) if program.starts_with("python") => inner(module).unwrap_or(other),
        (_, ["run" | "exec" | "dlx" | "x", command @ ..]) if among(RUNNERS, program) => {
            let checks = operands.nth(1).is_some_and(is_check);
            match inner(command) {
                _ if checks => CommandKind::Test,
                Some(CommandKind::Other(name)) => {
                    CommandKind::Other(format!("{program} {} {name}", rest[0]))
                }
                kind => kind.unwrap_or(other),
            }
        }
        _ if among(TEST_PROGRAMS, program) || (first.contains(['/', '.']) && is_check(program)) => {
            CommandKind::Test
        }
        _ if among(RUNNERS, program) || among(BUILD_TOOLS, program) => {
            let checks = operands.take(2).any(|word| is_check(word) || among(TEST_PROGRAMS, word));
            if checks { CommandKind::Test } else { other }
        }
        _ if among("sh bash node python python3 tsx ruby", program) => {
            let runs_tests = rest.contains(&"--test")
                || (!rest.iter().any(|it| among("-c -e", it))
                    && operands.next().is_some_and(is_check));
            if runs_tests { CommandKind::Test } else { other }
        }
        ("git", _) => match rest.iter().find(|word| {
            among("grep ls-files status log blame branch diff show apply mv rm restore", word)
        }) {
            Some(&("diff" | "show")) => CommandKind::Read(Vec::new()),
            Some(&("apply" | "mv" | "rm" | "restore")) => CommandKind::Edit(Vec::new()),
            Some(_) => CommandKind::Search,
            None => other,
        },
        ("sed" | "perl", _)
            if rest.iter().any(|it| it.starts_with("-i") || it.starts_with("-pi")) =>
        {
            CommandKind::Edit(files(1))
        }
        ("sed" | "awk" | "jq", _) => CommandKind::Read(files(1)),
        _ if among(READERS, program) => CommandKind::Read(files(0)),
        _ if among(EDITORS, program) => CommandKind::Edit(files(0)),
        _ if among(SEARCHERS, program) => CommandKind::Search,
        _ => other,
    })
}

/// The file that a command's output is sent to.
fn written<'a>(words: &[&'a str]) -> Option<&'a str> {
    let at = words.iter().position(|word| word.starts_with('>'))?;
    let joined = Some(words[at].trim_start_matches('>')).filter(|file| !file.is_empty());
    joined
        .or(words.get(at + 1).copied())
        .filter(|file| !file.starts_with("/dev/") && !file.starts_with('&'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_line_does_what_its_most_telling_command_does() {
        let one = |path: &str| vec![path.to_owned()];
        let cases = [
            ("cd x && cat README.md", CommandKind::Read(one("x/README.md"))),
            ("sed -n '1,40p' src/a.rs | head -5", CommandKind::Read(one("src/a.rs"))),
            ("rg 'cargo test; cat a' src", CommandKind::Search),
            ("ls tests", CommandKind::Search),
            ("CI=1 timeout 60 uv run pytest -x 2>&1 | tail -20", CommandKind::Test),
            ("bash -lc 'npm run test:unit'", CommandKind::Test),
            ("sh test.sh", CommandKind::Test),
            ("python -m pytest", CommandKind::Test),
            ("cat > notes.md <<'EOF'\ncargo test\nEOF\nls", CommandKind::Edit(one("notes.md"))),
            ("sed -i 's/a/b/' lib.py", CommandKind::Edit(one("lib.py"))),
            (
                "apply_patch <<E\n*** Begin Patch\n*** Add File: a.md\n+x\nE",
                CommandKind::Edit(one("a.md")),
            ),
            ("npm install | tail -3", CommandKind::Other("npm".into())),
            ("git commit -m 'fix the test'", CommandKind::Other("git".into())),
        ];
        for (line, expected) in cases {
            assert_eq!(command_kind(line), expected, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn nothing_after_a_test_hides_it(rest in "(<<|[é\"'\\\\;&|\n> E]|sh -c |cd |cat ){0,30}") {
            prop_assert_eq!(command_kind(&format!("cargo test; {rest}")), CommandKind::Test);
        }
    }
}
