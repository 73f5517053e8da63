//! Which entries of a transcript are the user's inputs, and what their words are.

use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::experiment::text::pattern;
use crate::transcript::user_text::{is_from_harness, tagged};

const REFUSALS: [&str; 5] = [
    "The user doesn't want to proceed with this tool use",
    "The user doesn't want to take this action",
    "The agent proposed a plan that was rejected by the user",
    "exec command rejected by user",
    "patch rejected by user",
];
/// A rule of the settings is answered so too, but then with no words of the user's.
const DENIAL: &str = "Permission for this tool use was denied";
/// Claude Code asks before it runs these.
const GUARDED_TOOLS: [&str; 6] =
    ["Bash", "Edit", "MultiEdit", "NotebookEdit", "Write", "ExitPlanMode"];
/// Nobody reads a prompt and types an answer in less.
const TYPING: SignedDuration = SignedDuration::from_secs(4);
const PLAN_OPENINGS: [&str; 3] =
    ["Implement the following plan:", "PLEASE IMPLEMENT THIS PLAN:", "Implement the plan."];
const ATTACHED: &str =
    r"(?s)<system-reminder>.*?</system-reminder>|<ide_\w+>.*?</ide_\w+>|</?image( name=[^>]*)?>";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum InputKind {
    Message,
    /// Typed on declining a tool call.
    Declined,
    /// An approved plan, whose words are the plan's.
    Plan,
}

/// What a tool's result says of the user.
pub enum Response {
    /// With what was typed, which may be nothing.
    Declined(String),
    Approved(String),
    /// The tool asked a question. The time until its answer is a wait.
    Answered,
}

#[derive(Default, Deserialize)]
struct Proposal {
    plan: String,
}

/// A tool call that awaits its result.
#[derive(Clone, Copy, Default)]
pub struct Asked<'a> {
    pub tool: &'a str,
    pub input: &'a str,
    pub at: Option<Timestamp>,
}

pub fn response(
    Asked { tool, input, at: asked_at }: Asked,
    at: Option<Timestamp>,
    result: &str,
    is_error: bool,
) -> Option<Response> {
    static SAID: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?s)(?:[Tt]he user said|reason for the rejection):(.*?)(?:\n\nNote: |$)")
    });
    let said = || SAID.captures(result).map(|found| without_attachments(&found[1]));
    // A file that a tool printed may start with the same words. Codex marks no result as an error.
    if REFUSALS.iter().any(|it| result.starts_with(it) && (is_error || result.len() < 2_000)) {
        return Some(Response::Declined(said().unwrap_or_default()));
    } else if is_error && result.starts_with(DENIAL) {
        return said().map(Response::Declined);
    }
    let took_typing =
        asked_at.zip(at).is_some_and(|(asked, at)| at.duration_since(asked) >= TYPING);
    if is_error && took_typing && GUARDED_TOOLS.contains(&tool) && is_personal(result) {
        return Some(Response::Declined(result.trim().to_owned()));
    }
    match tool {
        "ExitPlanMode" | "exit_plan_mode" if result.starts_with("User has approved") => {
            // The user may have edited it.
            let shown = result.split_once("## Approved Plan").and_then(|it| it.1.split_once('\n'));
            let proposed = || serde_json::from_str::<Proposal>(input).unwrap_or_default().plan;
            Some(Response::Approved(shown.map_or_else(proposed, |it| without_attachments(it.1))))
        }
        "ExitPlanMode" | "exit_plan_mode" | "AskUserQuestion" | "request_user_input" => {
            Some(Response::Answered)
        }
        _ => None,
    }
}

/// Claude Code in an editor leaves the words of a refusal as the tool's error, with no mark. They
/// are one line that speaks as a person does, and not in the form `program: reason`.
fn is_personal(error: &str) -> bool {
    static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i-u)^(?:no|wait|don'?t|stop)[ ,.!]|\b(?:please|i|we|let'?s|instead) |\?$")
    });
    let line = error.trim();
    let is_prose = line.starts_with(char::is_alphabetic) && !line.contains('\n');
    is_prose && !line.contains(": ") && !line.starts_with("Exit code") && PERSONAL.is_match(line)
}

/// A message without what an editor or a harness put around it. `reply` is the agent's last.
pub fn message(text: &str, reply: &str) -> (InputKind, String) {
    let text = text.rsplit_once("## My request for Codex:").map_or(text, |(_, own)| own);
    if let Some((name, rest)) =
        text.strip_prefix("<skill name=\"").and_then(|it| it.split_once('"'))
    {
        let arguments = rest.rsplit_once("</skill>").map_or("", |(_, after)| after.trim());
        return (InputKind::Message, format!("/{name} {arguments}").trim_end().to_owned());
    }
    let words = without_attachments(text);
    match PLAN_OPENINGS.iter().find_map(|opening| words.strip_prefix(opening)).map(str::trim) {
        Some("") => tagged(reply, "proposed_plan")
            .map_or((InputKind::Message, words.clone()), |plan| (InputKind::Plan, plan.to_owned())),
        Some(plan) if !words.starts_with(PLAN_OPENINGS[2]) => (InputKind::Plan, plan.to_owned()),
        _ => (InputKind::Message, words),
    }
}

/// The user's words behind a reminder, where one text holds both.
pub fn behind_attachment(text: &str) -> Option<&str> {
    let tag = text.trim_start().strip_prefix('<')?.split_once('>')?.0;
    let attached = tag == "system-reminder" || tag.starts_with("ide_");
    let rest = text.rsplit_once(&format!("</{tag}>")).filter(|_| attached)?.1.trim();
    (!rest.is_empty() && !is_from_harness(rest)).then_some(rest)
}

fn without_attachments(text: &str) -> String {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| pattern(ATTACHED));
    PATTERN.replace_all(text, "").trim().to_owned()
}
