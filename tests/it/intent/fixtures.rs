//! A conversation builder, and judges that follow a script.

use std::path::Path;

use loopgauge::internals::intent::questions::Answer;
use loopgauge::internals::intent::steps::{Conversation, conversation};
use loopgauge::internals::provider::catalog::Catalog;
use loopgauge::internals::transcript::discovery::discover;
use loopgauge::internals::transcript::session::Detail;
use loopgauge::internals::transcript::survey::survey;
use loopgauge::internals::usage::tariffs::Tariffs;
use serde_json::{Value, json};

use crate::support::mock::{Mock, Seen};
use crate::support::project::number;
use crate::support::sessions::Claude;
use crate::usage::fixtures::Machine;

/// What each of a [`Talk`]'s replies is billed for, and what that costs.
pub const COUNTS: [u64; 4] = [1_000, 200, 0, 0];
pub const REPLY_USD: f64 = 0.01;
pub const DECLINED: &str = "The user doesn't want to proceed with this tool use. The tool use was \
    rejected (eg. if it was a file edit, the new_string was NOT written to the file).";

/// A session of Claude Code's. Its rows are a second apart.
#[derive(Clone)]
pub struct Talk {
    name: String,
    pub claude: Claude,
}

impl Talk {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), claude: Claude::new(name).with("sessionId", json!(name)) }
    }

    pub fn then(self, change: impl FnOnce(Claude) -> Claude) -> Self {
        Self { claude: change(self.claude), ..self }
    }

    /// The same rows in a further file, as a resumed session has them.
    pub fn resumed(self, name: &str) -> Self {
        Self { name: name.into(), claude: self.claude.with("sessionId", json!(name)).wait(60) }
    }

    fn next_id(&self) -> String {
        format!("{}-call-{}", self.name, self.claude.rows.len())
    }

    pub fn user(self, text: &str) -> Self {
        self.then(|it| it.user(text))
    }

    /// A tool call, and its result so many seconds later.
    pub fn tool(self, name: &str, input: Value, seconds: i64, result: &str) -> Self {
        let id = self.next_id();
        self.then(|it| it.calls(&id, name, input, COUNTS).wait(seconds - 1).result(&id, result))
    }

    pub fn runs(self, commands: usize) -> Self {
        (0..commands).fold(self, |it, _| it.tool("Bash", json!({"command": "make"}), 1, "ok"))
    }

    pub fn done(self) -> Self {
        let id = self.next_id();
        self.then(|it| it.says(&id, COUNTS))
    }

    /// An input, so many commands and a last reply: two seconds a command, and one more.
    pub fn turn(self, text: &str, commands: usize) -> Self {
        self.user(text).runs(commands).done()
    }

    pub fn approves(self, plan: &str) -> Self {
        let approval = "User has approved your plan. You can now start coding.";
        self.tool("ExitPlanMode", json!({"plan": plan}), 300, approval)
    }

    pub fn declines(self, words: &str) -> Self {
        let said = match words {
            "" => {
                "STOP what you are doing and wait for the user to tell you how to proceed.".into()
            }
            _ => format!("To tell you how to proceed, the user said:\n{words}"),
        };
        self.tool("Bash", json!({"command": "rm -r a"}), 300, &format!("{DECLINED} {said}"))
    }

    pub fn save(&self, machine: &Machine) {
        self.claude.write(machine.log(&format!("{}.jsonl", self.name)));
    }

    pub fn conversation(&self) -> Conversation {
        let folder = tempfile::tempdir().unwrap();
        self.claude.write(folder.path().join(format!("{}.jsonl", self.name)));
        conversations(folder.path()).remove(0)
    }
}

pub fn conversations(folder: &Path) -> Vec<Conversation> {
    let tariffs = Tariffs::new(Catalog::load(folder).unwrap().models);
    let sessions = discover(&[folder.to_owned()]).unwrap().sessions;
    survey(&sessions, Detail::Full, |_, it| conversation(it, &tariffs, false)).digests
}

/// From parts such as `new 1, correction 2 0.4, advanced 1`. The confidence is 1 unless given.
pub fn answer_json(script: &str) -> Value {
    let mut answer = json!({"advanced": [], "relations": [], "new": []});
    for part in script.split(',').filter(|part| !part.is_empty()) {
        let words: Vec<&str> = part.split_whitespace().collect();
        let confidence: f64 = words.get(2).map_or(1.0, |it| it.parse().unwrap());
        let mut item =
            json!({"number": words[1].parse::<i32>().unwrap(), "confidence": confidence});
        let list = if answer.get(words[0]).is_some() { words[0] } else { "relations" };
        if list == "relations" {
            item["relation"] = json!(words[0]);
        }
        answer[list].as_array_mut().unwrap().push(item);
    }
    answer
}

pub fn answer(script: &str) -> Answer {
    serde_json::from_value(answer_json(script)).unwrap()
}

pub fn machine_with(mock: &Mock) -> Machine {
    let mut machine = Machine::new();
    machine.0.variables.extend(mock.env());
    machine
}

/// One named text of a question.
pub fn material(seen: &Seen, name: &str) -> Option<String> {
    seen.prompt.parse::<Value>().unwrap()[name].as_str().map(Into::into)
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// These fields of each item.
pub fn fields(items: &Value, names: &[&str]) -> Value {
    let row = |item: &Value| Value::from_iter(names.iter().map(|name| item[name].clone()));
    list(items).iter().map(row).collect()
}

pub fn assert_near(value: &Value, expected: f64) {
    assert!((number(value) - expected).abs() < 1e-6, "{value} is not {expected}");
}

/// One field over all requests, and the work that belongs to none.
pub fn whole(intent: &Value, field: &str) -> f64 {
    let parts = list(&intent["requests"]).iter().chain([&intent["unassigned"]]);
    parts.map(|part| number(&part[field])).sum()
}

/// With the fixture's folder of transcripts.
pub fn on_logs<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [arguments, &["../logs"]].concat()
}
