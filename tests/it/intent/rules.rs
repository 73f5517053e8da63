//! The rules judge, on sentences written for it. `real.rs` measures it.

use loopgauge::internals::intent::requests::{UserRequest, gather};
use loopgauge::internals::intent::rules::judge;
use loopgauge::internals::intent::track::{RequestStatus, track};

use super::fixtures::Talk;

fn requests(inputs: &[&str]) -> Vec<UserRequest> {
    let talk = inputs.iter().fold(Talk::new("s"), |talk, input| talk.turn(input, 1));
    let conversation = talk.conversation();
    let tracking = track(&conversation, judge);
    gather(&[conversation], vec![tracking]).0
}

/// How many requests there are then, and what became of the first.
fn after(input: &str) -> (usize, &'static str) {
    let all = requests(&["Fix the login redirect", input]);
    let fate = match &all[0] {
        first if first.status == RequestStatus::Cancelled => "cancelled",
        first if first.accepted => "accepted",
        first if first.corrections > 0 => "corrected",
        first if first.work.tool_calls > 1 => "went on",
        _ => "left",
    };
    (all.len(), fate)
}

#[test]
fn plain_cues_are_read() {
    for (input, expected) in [
        ("It still fails", (1, "corrected")),
        ("No, that’s not what I asked for.", (1, "corrected")),
        ("The redirect doesn't work", (1, "corrected")),
        ("The search doesn't work", (2, "left")),
        ("We still need a changelog", (2, "left")),
        ("Thanks!", (1, "accepted")),
        ("Great, that works. Now add a logout button.", (2, "accepted")),
        ("Never mind", (1, "cancelled")),
        ("Yes, go ahead", (1, "went on")),
        ("Actually, use a 303 instead", (1, "went on")),
        ("Add a test, and also bump the version", (3, "left")),
        ("Please do these:\n1. Add a test\n2. Update the manual", (3, "left")),
    ] {
        assert_eq!(after(input), expected, "{input}");
    }
}

#[test]
fn a_correction_goes_to_the_request_that_it_names() {
    let all = requests(&["Fix the login", "Add a dark theme", "The login still fails"]);
    assert_eq!(Vec::from_iter(all.iter().map(|it| it.corrections)), [1, 0]);
}

#[test]
fn a_summary_leaves_out_a_dropped_files_path() {
    assert_eq!(requests(&["'/tmp/a b.png'\n\nWhy is it\\\nblue?"])[0].summary, "Why is it blue?");
}
