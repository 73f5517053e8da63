//! The whole of `loopgauge intent --json` on 1,000 synthetic sessions, with the rules judge.

#[path = "../tests/support/sessions.rs"]
mod sessions;

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};
use sessions::Claude;

const SESSIONS: usize = 1_000;
const TOOL_CALLS_A_TURN: usize = 6;
const INPUTS: [&str; 5] = [
    "The export drops the last row. Can you fix it, and also add a test?",
    "It still fails when the file has no newline at its end.",
    "Actually, keep the old name of the flag.",
    "Thanks, that works. Now update the manual.",
    "Go on",
];

/// Ten inputs and sixty tool calls, each with a result of 4 KB. Returns the file's size.
fn write_session(folder: &Path, number: usize) -> u64 {
    let (name, counts) = (format!("s{number}"), [10, 300, 40_000, 1_500]);
    let result = "    let rows = reader.lines().map(parse_row);\n".repeat(88);
    let mut session = Claude::new(&name).with("sessionId", json!(name)).wait(600 * number as i64);
    for (turn, input) in INPUTS.iter().chain(&INPUTS).enumerate() {
        session = session.user(input);
        for call in 0..TOOL_CALLS_A_TURN {
            let (id, command) = (format!("{name}-{turn}-{call}"), json!({"command": "cat a.rs"}));
            session = session.calls(&id, "Bash", command, counts).result(&id, &result);
        }
        session = session.says(&format!("{name}-{turn}"), counts);
    }
    session.write(folder.join(format!("logs/{name}.jsonl"))).metadata().unwrap().len()
}

fn main() {
    let home = tempfile::tempdir().unwrap();
    let bytes: u64 = (0..SESSIONS).map(|number| write_session(home.path(), number)).sum();
    let mut command = Command::new(env!("CARGO_BIN_EXE_loopgauge"));
    command.args(["intent", "logs", "--json"]).current_dir(&home);
    command.env_clear().env("HOME", home.path());
    let mut seconds = [(); 5].map(|()| {
        let start = Instant::now();
        let (output, took) = (command.output().unwrap(), start.elapsed());
        let intent: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(
            [&intent["sessions"], &intent["inputs"]],
            [SESSIONS, 2 * INPUTS.len() * SESSIONS]
        );
        took.as_secs_f64()
    });
    seconds.sort_by(f64::total_cmp);
    let [fastest, _, median, _, slowest] = seconds;
    println!(
        "{SESSIONS} synthetic sessions, {} MB: {median:.2} s (five runs, {fastest:.2} to {slowest:.2} s)",
        bytes / 1_000_000
    );
}
