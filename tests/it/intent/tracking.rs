//! The rules of tracking, each with a scripted judge.

use loopgauge::internals::experiment::money::Usd;
use loopgauge::internals::intent::clauses::clauses;
use loopgauge::internals::intent::figures::Stats;
use loopgauge::internals::intent::requests::{UserRequest, gather};
use loopgauge::internals::intent::rules;
use loopgauge::internals::intent::track::RequestStatus::{self, *};
use loopgauge::internals::intent::track::track;
use loopgauge::internals::intent::work::WorkDone;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::fixtures::{Talk, answer};

/// With one answer for each input.
fn follow(talk: &Talk, script: &[&str]) -> (Vec<UserRequest>, WorkDone) {
    let (conversation, mut answers) = (talk.conversation(), script.iter());
    let tracking = track(&conversation, |_| answer(answers.next().unwrap()));
    assert_eq!(answers.len(), 0);
    gather(&[conversation], vec![tracking])
}

/// Each request's status, corrections and tool calls.
fn outcomes(talk: &Talk, script: &[&str]) -> Vec<(RequestStatus, usize, u64)> {
    let requests = follow(talk, script).0;
    requests.iter().map(|it| (it.status, it.corrections, it.work.tool_calls)).collect()
}

fn two_turns() -> Talk {
    Talk::new("s").turn("Fix the login", 2).turn("Hm", 3)
}

#[test]
fn a_choice_under_one_half_is_no_answer() {
    assert_eq!(outcomes(&two_turns(), &["new 1", "correction 1 0.5"]), [(Completed, 1, 5)]);
    let (requests, unassigned) = follow(&two_turns(), &["new 1", "correction 1 0.49"]);
    assert_eq!((requests[0].corrections, unassigned.tool_calls), (0, 3));
    assert_eq!(json!(requests), json!(follow(&two_turns(), &["new 1", ""]).0));
}

#[test]
fn a_yes_under_0_65_is_no_answer() {
    assert_eq!(outcomes(&two_turns(), &["new 1", "new 1 0.65"]).len(), 2);
    assert_eq!(outcomes(&two_turns(), &["new 1", "new 1 0.64"]).len(), 1);
    let talk = Talk::new("s").turn("Add a. Add b.", 4).turn("Hm", 0);
    let tools =
        |focus| Vec::from_iter(outcomes(&talk, &["new 1, new 2", focus]).iter().map(|it| it.2));
    assert_eq!([tools("advanced 2 0.65"), tools("advanced 2 0.64")], [[4, 0], [2, 2]]);
}

#[test]
fn of_two_relations_to_one_request_the_surer_counts() {
    let script = ["new 1", "cancelled 1 0.6, correction 1 0.9"];
    assert_eq!(outcomes(&two_turns(), &script), [(Completed, 1, 5)]);
}

#[test]
fn one_message_can_open_several_requests_which_share_its_work() {
    let talk =
        Talk::new("s").turn("Hi. Fix the login, and also bump the version.\n- Add a test", 7);
    let (requests, unassigned) = follow(&talk, &["new 2, new 3, new 4"]);
    let found = requests.iter().map(|it| (it.summary.as_str(), it.work.tool_calls));
    assert_eq!(
        Vec::from_iter(found),
        [("Fix the login", 3), ("also bump the version.", 2), ("Add a test", 2)]
    );
    assert_eq!(requests[2].id, format!("{}.3", requests[0].id));
    assert_eq!(requests.iter().map(|it| it.work.priced).sum::<Usd>(), Usd::nearest(0.08));
    assert_eq!(unassigned, WorkDone::default());
}

#[test]
fn an_approved_plan_opens_its_own_request_whatever_the_judge_says() {
    let talk =
        Talk::new("s").user("Plan a cache").runs(1).approves("# Cache\n1. Add a.\n2. Add b.");
    for on_the_plan in ["", "new 1, new 2", "accepted 1"] {
        let (requests, _) = follow(&talk.clone().runs(4).done(), &["new 1", on_the_plan]);
        let found = requests.iter().map(|it| (it.summary.as_str(), it.status, it.work.tool_calls));
        assert_eq!(
            Vec::from_iter(found),
            [("Plan a cache", Completed, 2), ("Plan: Cache", Completed, 4)]
        );
        assert!(requests.iter().all(|it| !it.accepted), "nothing was built yet");
    }
}

#[test]
fn a_correction_reopens_its_request_and_a_problem_nearby_is_a_new_one() {
    let talk = two_turns().turn("Logout is broken too", 4);
    let script = ["new 1", "correction 1", "new 1"];
    assert_eq!(outcomes(&talk, &script), [(Completed, 1, 5), (Completed, 0, 4)]);
    assert_eq!(follow(&talk, &script).0[0].rework.tool_calls, 3);
    let unanswered = Talk::new("s").turn("Fix the login", 2).user("Still broken");
    assert_eq!(outcomes(&unanswered, &script[..2]), [(Open, 1, 2)]);
}

#[test]
fn a_refinement_or_a_continuation_is_no_correction() {
    for relation in ["refinement 1", "continuation 1"] {
        assert_eq!(outcomes(&two_turns(), &["new 1", relation]), [(Completed, 0, 5)]);
    }
}

#[test]
fn accepted_is_final_so_a_later_bug_opens_a_new_request() {
    let talk = Talk::new("s").turn("Fix the login", 2).turn("Thanks", 0).turn("It broke again", 3);
    let script = ["new 1", "accepted 1", "correction 1, advanced 1, new 1"];
    assert_eq!(outcomes(&talk, &script), [(Completed, 0, 2), (Completed, 0, 3)]);
    assert!(follow(&talk, &script).0[0].accepted);
}

#[test]
fn unfinished_work_is_cancelled_abandoned_or_open() {
    let talk =
        Talk::new("s").user("Add a").runs(1).user("Drop it, add b").runs(2).user("Add c").runs(3);
    assert_eq!(
        outcomes(&talk, &["new 1", "cancelled 1, new 1", "new 1"]),
        [(Cancelled, 0, 1), (Abandoned, 0, 2), (Open, 0, 3)]
    );
}

#[test]
fn waiting_is_not_work() {
    let talk = (Talk::new("s").user("Plan a cache"))
        .tool("Bash", json!({"command": "make"}), 100, "ok")
        .tool("AskUserQuestion", json!({}), 200, "User has answered your questions: LRU")
        .tool("Edit", json!({"file_path": "/gone/app/a.rs"}), 400, "Edited, once it was allowed.")
        .tool("Bash", json!({"command": "make"}), 8 * 3600, "ok, after the night")
        .approves("Cache")
        .declines("Keep a")
        .done()
        .then(|it| it.wait(900))
        .turn("Go on", 1);
    let (requests, unassigned) = follow(&talk, &["new 1", "", "refinement 1", "continuation 1"]);
    // A second for each reply, and the commands that really ran.
    let seconds = requests.iter().map(|it| it.work.active_ms / 1000);
    assert_eq!(Vec::from_iter(seconds), [5 + 100, 4 + 1]);
    assert_eq!(unassigned.active_ms, 0);
}

#[test]
fn the_figures_count_completed_requests_and_charge_them_with_all_the_cost() {
    let talk = two_turns().turn("Add b", 1).turn("Add c", 4).user("Add d").runs(6);
    let (requests, _) = follow(&talk, &["new 1", "correction 1", "new 1", "new 1", "new 1"]);
    let stats = Stats::of(&Vec::from_iter(&requests));
    assert_eq!((stats.requests, stats.completed, stats.open), (4, 3, 1));
    assert_eq!(stats.first_try_rate, Some(2.0 / 3.0));
    assert_eq!(stats.rework_tool_share, Some(5.0 / 10.0));
    assert_eq!(stats.rework_time_share, Some(12.0 / 24.0));
    assert!((stats.rework_cost_share.unwrap() - 7.0 / 14.0).abs() < 1e-9);
    assert_eq!(stats.cost_per_completed_usd, Some(Usd::nearest(0.20 / 3.0)));
    let none = Stats::of(&[&requests[3]]);
    assert_eq!((none.first_try_rate, none.cost_per_completed_usd), (None, None));
}

fn any_answer() -> impl Strategy<Value = String> {
    let kinds = "(new|new|advanced|continuation|refinement|correction|accepted|cancelled)";
    let part = (kinds, -1..5, -0.2..1.2)
        .prop_map(|(kind, number, sure)| format!("{kind} {number} {sure}"));
    prop::collection::vec(part, 0..6).prop_map(|parts| parts.join(","))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn whatever_a_judge_answers_all_the_work_is_counted_once(
        turns in prop::collection::vec((0..5_usize, any_answer()), 1..12),
    ) {
        let talk = turns.iter().fold(Talk::new("s"), |talk, it| talk.turn("One. Two. Three.", it.0));
        let (requests, unassigned) = follow(&talk, &Vec::from_iter(turns.iter().map(|it| &*it.1)));
        let whole: WorkDone = requests.iter().map(|it| it.work).chain([unassigned]).sum();
        let (tools, inputs) = (turns.iter().map(|it| it.0 as u64).sum(), turns.len() as u64);
        prop_assert_eq!(
            (whole.tool_calls, whole.active_ms, whole.priced.nanos() as u64),
            (tools, 1000 * (2 * tools + inputs), 10_000_000 * (tools + inputs))
        );
    }

    #[test]
    fn any_text_is_cut_into_clauses_in_order_and_judged(
        text in r"a(\PC{0,6}|[.?!;] |\n|```|, and also |e\.g\. |still |İ){0,60}",
    ) {
        let found = clauses(&text);
        prop_assert!(found.windows(2).all(|pair| pair[0].start < pair[1].start));
        prop_assert!(found.iter().all(|it| text[it.start..].trim_start().starts_with(&it.text)));
        let conversation = Talk::new("s").turn(&text, 0).turn(&text, 0).conversation();
        track(&conversation, |question| {
            let answer = rules::judge(question);
            assert!(question.admits(&answer));
            answer
        });
    }
}
