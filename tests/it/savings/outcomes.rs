//! Everyday work before and after an adoption.

use jiff::Timestamp;
use serde_json::json;

use crate::adopt::fixtures::after_a_job;
use crate::intent::fixtures::Talk;
use crate::support::project::*;
use crate::support::sessions::at;
use crate::usage::fixtures::Machine;

/// Requests that were each done at the first try, some hours from now.
fn work(machine: &Machine, name: &str, hours: i64, requests: usize, commands: usize) {
    let now = Timestamp::now().duration_since(at(0).parse().unwrap()).as_secs();
    for request in 0..requests {
        let talk = Talk::new(&format!("{name}-{request}"));
        let talk =
            talk.then(|it| it.with("cwd", json!(machine.repo.path)).wait(now + hours * 3600));
        talk.turn("Add a menu", commands).turn("Thanks", 0).save(machine);
    }
}

#[test]
fn the_cost_of_a_request_stands_beside_the_prediction_once_there_are_enough() {
    let machine = Machine(after_a_job());
    machine.json(&["adopt"]);
    work(&machine, "before", -5, 20, 2);
    work(&machine, "after", 5, 19, 1);
    let logs = machine.log("");
    let text = machine.text(&["savings", logs.to_str().unwrap()]).replace('\n', " ");
    assert!(text.contains("too little to tell") && text.contains("no controlled trial"), "{text}");

    work(&machine, "later", 6, 1, 1);
    let outcome = &machine.read(&["savings"])["adoptions"][0];
    assert_eq!(outcome["tooLittleToTell"], false);
    assert_eq!(outcome["before"], machine.read(&["intent"])["adoptions"][0]["before"]);
    // Three replies of a cent each, and then two.
    assert!((number(&outcome["saving"]) - 1.0 / 3.0).abs() < 1e-9, "{outcome:#}");
    let report = machine.json(&["report"]);
    let adopted = policy(&report, report["bestDirect"].as_str().unwrap());
    assert_eq!(outcome["predicted"]["saving"], adopted["saving"]);

    machine.json(&["adopt", "--undo"]);
    let outcome = &machine.read(&["savings"])["adoptions"][0];
    assert!(outcome["undoneAt"].is_string() && outcome["after"]["requests"] == 0, "{outcome:#}");
}
