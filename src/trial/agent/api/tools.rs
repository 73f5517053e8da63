//! The agent's tools. Each is a script for `sh`, so that whatever confines a command confines it.
//! What the model wrote reaches the script as arguments or input, never as a part of its text.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::experiment::arm::{Provider, ToolVariant};
use crate::experiment::problem::Problem;

const MAX_RESULT_BYTES: usize = 40_000;
const MAX_EDITED_BYTES: usize = 4 << 20;
/// One argument can't be longer on Linux.
const MAX_ARGUMENT_BYTES: usize = 128 * 1024 - 1;
const USUAL_LINES: u64 = 1_000;
const USUAL_TIMEOUT_MS: u64 = 120_000;
const LONGEST_TIMEOUT_MS: u64 = 600_000;

const READ: &str = r#"awk -v from="$2" -v lines="$3" '
    NR >= from + lines { print "(the file goes on)"; exit }
    NR >= from { printf "%6d\t%s\n", NR, $0 }' < "$1""#;
const WHOLE: &str = r#"cat < "$1""#;
const WRITE: &str = r#"mkdir -p -- "$(dirname -- "$1")" && cat > "$1""#;
const GLOB: &str = r#"git -C "$2" -c core.quotePath=off ls-files --cached --others \
    --exclude-standard -- ":(glob)$1""#;
const GREP: &str = r#"git -c core.quotePath=off grep --untracked -nIE -e "$1" -- "$2" ||
    [ $? -eq 1 ]"#;

/// Runs a script in the sandbox, from the project's root.
pub trait RunScript: Sync {
    /// An error means that `sh` could not be started.
    fn run(&self, script: Script) -> impl Future<Output = Result<ScriptResult>> + Send;
}

pub struct Script {
    /// The arguments for `sh`.
    pub args: Vec<String>,
    pub stdin: Vec<u8>,
    pub timeout: Duration,
    /// Bytes to keep of its output, from the head and the tail.
    pub keep: usize,
}

pub struct ScriptResult {
    /// Stdout and stderr, in the order written.
    pub output: String,
    /// How it ended, unless with status 0: "exited with status 1".
    pub failure: Option<String>,
}

/// What the model is told: a result, or what went wrong.
pub type ToolOutput = Result<String, String>;

pub struct Tool {
    pub name: &'static str,
    pub purpose: &'static str,
    /// Each with its JSON type.
    required: &'static [(&'static str, &'static str)],
    optional: &'static [(&'static str, &'static str)],
}

static TOOLS: [Tool; 6] = [
    Tool {
        name: "Read",
        purpose: "Shows a text file with line numbers: `limit` lines (1000) from line `offset`.",
        required: &[("file_path", "string")],
        optional: &[("offset", "integer"), ("limit", "integer")],
    },
    Tool {
        name: "Edit",
        purpose: "Replaces exact text in a file. It must occur once, unless `replace_all`.",
        required: &[("file_path", "string"), ("old_string", "string"), ("new_string", "string")],
        optional: &[("replace_all", "boolean")],
    },
    Tool {
        name: "Write",
        purpose: "Creates or overwrites a file, and the folders that it needs.",
        required: &[("file_path", "string"), ("content", "string")],
        optional: &[],
    },
    Tool {
        name: "Bash",
        purpose: "Runs a command with `sh` at the project's root. `timeout` is in ms (120000).",
        required: &[("command", "string")],
        optional: &[("timeout", "integer")],
    },
    Tool {
        name: "Glob",
        purpose: "Lists the files in the folder `path` that match a pattern such as `**/*.rs`.",
        required: &[("pattern", "string")],
        optional: &[("path", "string")],
    },
    Tool {
        name: "Grep",
        purpose: "Finds lines by POSIX extended regular expression. `path` may be a glob.",
        required: &[("pattern", "string")],
        optional: &[("path", "string")],
    },
];

#[derive(Deserialize)]
enum Input {
    Read { file_path: String, offset: Option<u64>, limit: Option<u64> },
    Edit(Edit),
    Write { file_path: String, content: String },
    Bash { command: String, timeout: Option<u64> },
    Glob { pattern: String, path: Option<String> },
    Grep { pattern: String, path: Option<String> },
}

#[derive(Deserialize)]
struct Edit {
    file_path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

impl Tool {
    pub fn schema(&self) -> Value {
        let fields = self.required.iter().chain(self.optional);
        let properties: Map<_, _> =
            fields.map(|&(name, kind)| (name.to_owned(), json!({"type": kind}))).collect();
        let required: Vec<&str> = self.required.iter().map(|(name, _)| *name).collect();
        json!({"type": "object", "properties": properties, "required": required})
    }
}

pub fn offered(variant: Option<&ToolVariant>) -> Result<Vec<&'static Tool>> {
    let Some(variant) = variant else { return Ok(TOOLS.iter().collect()) };
    if let Some(name) = variant.tools.iter().find(|name| TOOLS.iter().all(|t| t.name != *name)) {
        let known = TOOLS.each_ref().map(|tool| tool.name).join(", ");
        let problem = Problem::input(format!("the api agent has no tool {name}"));
        return Err(problem.help(format!("its tools are {known}")).into());
    }
    Ok(TOOLS.iter().filter(|tool| variant.tools.iter().any(|name| name == tool.name)).collect())
}

pub async fn call(
    offered: &[&Tool],
    shell: &impl RunScript,
    name: &str,
    input: &str,
) -> Result<ToolOutput> {
    if offered.iter().all(|tool| tool.name != name) {
        return Ok(Err(format!("there is no tool {name}")));
    }
    let parsed = serde_json::from_str(input)
        .and_then(|input: Value| serde_json::from_value(json!({name: input})));
    let here = |path: Option<String>| path.filter(|path| !path.is_empty()).unwrap_or(".".into());
    let script = match parsed {
        Err(error) => return Ok(Err(format!("the input doesn't fit {name}: {error}"))),
        Ok(Input::Edit(edit)) => return apply(shell, &edit).await,
        Ok(Input::Read { file_path, offset, limit }) => {
            let [from, lines] = [offset.unwrap_or(1).max(1), limit.unwrap_or(USUAL_LINES)];
            script(READ, &[&file_path, &from.to_string(), &lines.to_string()])
        }
        Ok(Input::Write { file_path, content }) => write(&file_path, content),
        Ok(Input::Bash { command, timeout }) => {
            let ms = timeout.unwrap_or(USUAL_TIMEOUT_MS).min(LONGEST_TIMEOUT_MS);
            Script {
                timeout: Duration::from_millis(ms),
                ..script(r#"eval "set --; $1""#, &[&command])
            }
        }
        Ok(Input::Glob { pattern, path }) => script(GLOB, &[&pattern, &here(path)]),
        Ok(Input::Grep { pattern, path }) => script(GREP, &[&pattern, &here(path)]),
    };
    Ok(run(shell, script).await?.map(or_nothing))
}

async fn apply(shell: &impl RunScript, edit: &Edit) -> Result<ToolOutput> {
    let whole = Script { keep: MAX_EDITED_BYTES + 1, ..script(WHOLE, &[&edit.file_path]) };
    match run(shell, whole).await?.and_then(|text| edited(&text, edit)) {
        Ok(text) => Ok(run(shell, write(&edit.file_path, text)).await?.map(or_nothing)),
        error => Ok(error),
    }
}

fn edited(text: &str, edit: &Edit) -> ToolOutput {
    // Either would come back changed in more than the one place.
    if text.len() > MAX_EDITED_BYTES || text.contains(char::REPLACEMENT_CHARACTER) {
        return Err("the file is too large, or not UTF-8: change it with a command".into());
    }
    let crlf = text.contains("\r\n") && !edit.old_string.contains('\r');
    let as_in_file = |own: &str| own.replace("\r\n", "\n").replace('\n', "\r\n");
    let (old, new) = match (as_in_file(&edit.old_string), as_in_file(&edit.new_string)) {
        (old, new) if crlf && text.contains(&old) => (old, new),
        _ => (edit.old_string.clone(), edit.new_string.clone()),
    };
    match text.matches(&old).count() {
        _ if old.is_empty() => Err("old_string is empty".into()),
        0 => Err("old_string is not in the file".into()),
        times @ 2.. if edit.replace_all != Some(true) => {
            Err(format!("old_string occurs {times} times: give more of it, or set replace_all"))
        }
        _ => Ok(text.replace(&old, &new)),
    }
}

fn script(text: &str, arguments: &[&str]) -> Script {
    let args = ["-c", text, "sh"].iter().chain(arguments).map(|&word| word.to_owned()).collect();
    let timeout = Duration::from_millis(USUAL_TIMEOUT_MS);
    Script { args, stdin: Vec::new(), timeout, keep: MAX_RESULT_BYTES }
}

fn write(path: &str, text: String) -> Script {
    Script { stdin: text.into_bytes(), ..script(WRITE, &[path]) }
}

async fn run(shell: &impl RunScript, script: Script) -> Result<ToolOutput> {
    if script.args.iter().any(|word| word.len() > MAX_ARGUMENT_BYTES || word.contains('\0')) {
        return Ok(Err("the input is too long, or holds a NUL".into()));
    }
    let ScriptResult { output, failure } = shell.run(script).await?;
    Ok(match failure {
        None => Ok(output),
        Some(failure) => Err(format!("{output}(the command {failure})")),
    })
}

/// Providers refuse an empty result.
fn or_nothing(output: String) -> String {
    if output.is_empty() { "(done, with no output)".into() } else { output }
}

/// The root instruction file that the provider's own CLI would read, or else the other one's.
pub async fn project_instructions(shell: &impl RunScript, provider: Provider) -> Result<String> {
    let script = match provider.maker() {
        Provider::Anthropic => "cat CLAUDE.md 2>/dev/null || cat AGENTS.md 2>/dev/null",
        _ => "cat AGENTS.md 2>/dev/null || cat CLAUDE.md 2>/dev/null",
    };
    let args = vec!["-c".into(), script.into()];
    let timeout = Duration::from_millis(USUAL_TIMEOUT_MS);
    Ok(shell.run(Script { args, stdin: Vec::new(), timeout, keep: MAX_EDITED_BYTES }).await?.output)
}
