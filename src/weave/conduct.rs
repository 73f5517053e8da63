//! What an agent did, step by step, from the tool calls that passed the meter.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::experiment::text::pattern;
use crate::transcript::neutral::{Output, ThreadEvent, Transcript};
use crate::usage::attempt::sandbox;
use crate::usage::ledger::activity::Classifier;
use crate::usage::ledger::category::Category;
use crate::usage::ledger::literate::Literate;

/// Programs that only quote the command that follows them.
const QUOTERS: [&str; 7] = ["echo", "printf", "grep", "rg", "cat", "git", "#"];

/// Agents that mark no result as an error state its exit status in the first or last lines.
static FAILED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)(?:exit[ _]code"?:?|exited with (?:code|status))\s*[1-9]"#));
static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"([A-Za-z][A-Za-z0-9._+-]{0,39})";
    let zsh = format!("command not found: {name}");
    let others = format!("{name}: (?:command )?not found");
    pattern(&format!(r"(?m)^(?:[\w./()-]+:(?: line)?(?: ?\d+:)? )+(?:{zsh}|{others})\s*$"))
});

#[derive(Debug, Default)]
struct Step {
    /// The shell line, if it ran one.
    line: Option<String>,
    edits: bool,
    tests: bool,
    reads: Vec<String>,
    failed: bool,
    missing: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Conduct(Vec<Step>);

impl Conduct {
    /// `test_command` is the project's, which counts as a test run whatever it is called.
    pub fn of(transcript: &Transcript, test_command: Option<&str>) -> Self {
        // With every file literate, each activity names its path.
        static EVERY_FILE: LazyLock<Literate> =
            LazyLock::new(|| Literate::new(&["*".into()]).expect("a valid glob"));
        let paths = sandbox(transcript);
        let classifier = Classifier { literate: &EVERY_FILE, session_paths: &paths };
        let is_scratch = |path: &str| paths.top.is_absolute() && path.starts_with('/');
        let mut steps = Vec::new();
        for thread in &transcript.threads {
            let mut by_call = HashMap::new();
            for entry in thread.entries.iter().filter(|entry| !entry.abandoned && !entry.copied) {
                for output in entry.call().iter().flat_map(|call| &call.output) {
                    let Output::ToolCall { id, name, input } = output else { continue };
                    let mut step = Step { line: shell_line(name, input), ..Step::default() };
                    for activity in classifier.tool(name, input) {
                        match (activity.category, activity.detail) {
                            (Category::TestExec, _) => step.tests = true,
                            (Category::CodeEdit, _) => step.edits = true,
                            (Category::DocMaintenance, Some(path)) => {
                                step.edits |= !is_scratch(&path)
                            }
                            (Category::LapRead, Some(path)) => step.reads.push(path),
                            _ => {}
                        }
                    }
                    step.tests |= test_command.is_some_and(|command| step.runs(command));
                    by_call.insert(id, steps.len());
                    steps.push((entry.at, step));
                }
                if let ThreadEvent::ToolResult { tool_call, text, is_error } = &entry.event
                    && let Some(index) = by_call.get(tool_call)
                {
                    steps[*index].1.take_result(text, *is_error);
                }
            }
        }
        if steps.iter().all(|(at, _)| at.is_some()) {
            steps.sort_by_key(|(at, _)| *at);
        }
        Self(steps.into_iter().map(|(_, step)| step).collect())
    }

    /// False for an agent that works without tool calls, of which nothing can be said.
    pub fn is_known(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn edits_after_last_passing_test(&self) -> u32 {
        let last = self.0.iter().rposition(|step| step.tests && !step.failed);
        last.map_or(0, |last| self.0[last + 1..].iter().filter(|it| it.changed()).count() as u32)
    }

    pub fn tested_after_last_edit(&self) -> bool {
        self.since_last_edit().iter().any(|step| step.tests)
    }

    pub fn ran_after_last_edit(&self, command: &str) -> bool {
        self.since_last_edit().iter().any(|step| step.runs(command))
    }

    pub fn ran(&self, command: &str) -> bool {
        self.0.iter().any(|step| step.runs(command))
    }

    pub fn read(&self, file: &str) -> bool {
        let read = self.0.iter().filter(|step| !step.failed).flat_map(|step| &step.reads);
        read.into_iter().any(|path| std::path::Path::new(path).ends_with(file))
    }

    pub fn missing_programs(&self) -> BTreeSet<&str> {
        self.0.iter().flat_map(|step| &step.missing).map(String::as_str).collect()
    }

    fn since_last_edit(&self) -> &[Step] {
        &self.0[self.0.iter().rposition(Step::changed).unwrap_or(0)..]
    }
}

impl Step {
    fn changed(&self) -> bool {
        self.edits && !self.failed
    }

    fn runs(&self, command: &str) -> bool {
        let spaced = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let line = self.line.as_deref().unwrap_or_default();
        let command = spaced(command);
        let in_word = |letter: char| letter.is_alphanumeric() || "_-:.".contains(letter);
        line.lines().map(spaced).any(|line| {
            line.match_indices(&command).any(|(at, _)| {
                let before = &line[..at];
                let after = &line[at + command.len()..];
                let simple = before.rsplit([';', '&', '|']).next().unwrap_or(before);
                let program = simple.split_whitespace().next().unwrap_or_default();
                !before.ends_with(in_word)
                    && !after.starts_with(in_word)
                    && !QUOTERS.contains(&program)
            })
        })
    }

    fn take_result(&mut self, text: &str, is_error: bool) {
        const EDGE: usize = 200;
        let Some(line) = &self.line else { return self.failed = is_error };
        let head = &text[..text.floor_char_boundary(EDGE)];
        let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(EDGE))..];
        self.failed = is_error || FAILED.is_match(head) || FAILED.is_match(tail);
        let printed = text.lines().map(printed).collect::<Vec<_>>().join("\n");
        let names = NOT_FOUND.captures_iter(&printed).filter_map(|it| it.get(1).or(it.get(2)));
        // A log that the agent only printed may hold the same words.
        self.missing =
            names.map(|name| name.as_str().to_owned()).filter(|name| line.contains(name)).collect();
    }
}

/// In Codex's code mode, what a command printed stands in a line of JSON.
fn printed(line: &str) -> String {
    let result: Value = serde_json::from_str(line).unwrap_or_default();
    result["output"].as_str().unwrap_or(line).to_owned()
}

fn shell_line(tool: &str, input: &str) -> Option<String> {
    let Ok(arguments) = serde_json::from_str::<Value>(input) else {
        return (tool == "exec").then(|| input.to_owned());
    };
    match arguments.get("command").or(arguments.get("cmd"))? {
        Value::Array(words) => {
            Some(words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "))
        }
        line => line.as_str().map(str::to_owned),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(line: &str, printed: &str) -> Step {
        let mut step = Step { line: Some(line.into()), ..Step::default() };
        step.take_result(printed, false);
        step
    }

    #[test]
    fn each_shell_names_a_missing_program() {
        for printed in [
            "sh: 1: eval: rg: not found",
            "Exit code 127\n/bin/bash: line 1: rg: command not found",
            "(eval):1: command not found: rg",
            r#"{"exit_code":127,"output":"/bin/sh: 1: rg: not found\n"}"#,
        ] {
            assert_eq!(step("rg x", printed).missing, ["rg"], "{printed}");
            assert!(step("cat build.log", printed).missing.is_empty());
        }
    }

    #[test]
    fn a_stated_exit_status_tells_a_failure() {
        assert!(step("pytest", "Process exited with code 1\nOutput:").failed);
        assert!(!step("pytest", "Process exited with code 0\nOutput:").failed);
    }

    #[test]
    fn a_command_that_is_only_quoted_or_begun_was_not_run() {
        assert!(step("cd web && CI=1 npm  test -- -x | tail", "").runs("npm test"));
        for line in ["echo npm test", "pnpm test", "npm test:e2e", "git commit -m 'npm test'"] {
            assert!(!step(line, "").runs("npm test"), "{line}");
        }
    }
}
