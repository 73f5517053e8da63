//! `intent eval`, and its table of labels.

use serde_json::{Value, json};

use super::fixtures::*;
use crate::support::mock::{Mock, Reply};
use crate::support::project::CHEAP;
use crate::usage::fixtures::Machine;

const EVAL: [&str; 3] = ["intent", "eval", "labels.csv"];
/// The rules miss the correction in the last row.
const LABELS: &str = "input,split,new,focus,relation,about\n\
    <0>,a,1,,,\n<1>,a,0,<0>,correction,<0>\n<2>,b,1,<0>,,\n<3>,b,0,<2>,correction,<2>\n";

fn label(machine: &Machine, table: &str) {
    let talk = Talk::new("s").turn("Fix the login", 1).turn("It still fails", 1);
    let talk = talk.turn("Add a menu", 1).turn("Das geht nicht", 1);
    talk.save(machine);
    let steps = talk.conversation().steps.into_iter().enumerate();
    let filled =
        steps.fold(table.to_owned(), |table, (at, it)| table.replace(&format!("<{at}>"), &it.id));
    machine.repo.write("labels.csv", filled);
}

/// For each question: the judge's agreement, the commonest label's, and of how many.
pub fn scores(of: &Value) -> [[u64; 3]; 3] {
    let score = |it: &Value| ["agreed", "commonest", "of"].map(|name| it[name].as_u64().unwrap());
    ["newRequests", "focus", "relations"].map(|name| score(&of[name]))
}

#[test]
fn a_judge_is_scored_beside_the_commonest_label_and_for_each_split() {
    let machine = Machine::new();
    label(&machine, LABELS);
    let all = machine.read(&EVAL);
    assert_eq!(scores(&all), [[3, 2, 4], [3, 3, 3], [2, 2, 3]]);
    assert_eq!(fields(&all["misses"], &["on"]), json!([[["new", "relation"]]]));
    let half = machine.read(&[&EVAL[..], &["--split", "B"]].concat());
    assert_eq!(scores(&half), [[1, 1, 2], [2, 2, 2], [1, 1, 2]]);
    assert_eq!(scores(&half), scores(&all["splits"][1]));
    insta::assert_snapshot!(machine.text(&on_logs(&EVAL)));
}

#[test]
fn the_sweep_asks_a_model_nothing_again() {
    let mock = Mock::start(|_| Reply::text(&answer_json("new 1 0.55").to_string()));
    let machine = machine_with(&mock);
    label(&machine, &LABELS.replace("<1>,a,0", "<1>,a,1"));
    let evaluation = machine.read(&[&EVAL[..], &["--judge", CHEAP]].concat());
    let agreed = list(&evaluation["sweep"]).iter().map(|it| scores(it)[0][0]);
    assert_eq!(Vec::from_iter(agreed), [3, 3, 3, 1, 1, 1, 1, 1]);
    assert_eq!(mock.requests().len(), 4);
}

#[test]
fn labels_as_a_spreadsheet_saves_them_give_the_same_scores() {
    let machine = Machine::new();
    label(&machine, LABELS);
    let clean = machine.read(&EVAL);
    let saved = [
        format!("\u{feff}My labels\r\n\r\n{}", LABELS.replace(',', ";").replace('\n', "\r\n")),
        LABELS.to_uppercase().replace(",,,", ",-,None,N/A").replace(",1,", ",1.0,"),
        LABELS.replace(',', "\t").replace('\n', "\n\n"),
    ];
    for table in saved {
        label(&machine, &table);
        assert_eq!(machine.read(&EVAL), clean, "{table}");
    }
}

#[test]
fn a_wrong_label_is_refused_with_its_row_and_a_lost_one_is_a_warning() {
    let machine = Machine::new();
    let wrong = [
        ("<1>,a,0", "<1>,a,many", "row 3: new is `many`"),
        ("correction,<0>", "complaint,<0>", "row 3: relation: unknown variant `complaint`"),
        ("correction,<0>", "correction,", "row 3: relation and about go together"),
        ("correction,<0>", "correction,<2>", "is no earlier input of its session"),
        ("<2>,b,1", "<1>,b,1", "has a label in row 3 too"),
        ("focus", "fokus", "no column `focus`"),
        ("\n<", "\nx<", "none of the labelled inputs was found"),
    ];
    for (old, new, message) in wrong {
        label(&machine, &LABELS.replace(old, new));
        machine.refuses(&on_logs(&EVAL), message);
    }
    label(&machine, &format!("{LABELS}i0,b,1,,,\n"));
    assert!(
        machine.read(&EVAL)["warnings"][0].as_str().unwrap().ends_with("1, the first in row 6")
    );
    machine.refuses(&on_logs(&[&EVAL[..], &["--split", "c"]].concat()), "the labels have: a, b");
}
