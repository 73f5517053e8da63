//! The right answers for some inputs, as a table that holds no word of theirs.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::questions::{InputQuestion, Relation, Ruling};
use super::steps::ConversationStep;
use crate::experiment::problem::Problem;
use crate::project::spreadsheet::{Sheet, SheetRow};

const COLUMNS: [&str; 5] = ["input", "new", "focus", "relation", "about"];
const MOST_NEW: usize = 24;
pub const WHOLE: &str = "all";

/// A request is named by the input that opened it.
#[derive(Clone, Debug)]
pub struct Label {
    pub row: u64,
    pub split: String,
    /// How many requests the input opens.
    pub new: usize,
    /// The requests that the work before it advanced.
    pub focus: BTreeSet<String>,
    /// Its main bearing on an earlier request.
    pub relation: Option<(Relation, String)>,
}

/// By their inputs' ids.
pub type Labels = HashMap<String, Label>;

pub fn parse(text: &str) -> Result<Labels, Problem> {
    let sheet = Sheet::parse(text, &COLUMNS)?;
    let mut labels = Labels::new();
    for row in &sheet.rows {
        let refuse = |why: String| Problem::input(format!("row {}: {why}", row.number));
        let (input, label) = label(&sheet, row).map_err(refuse)?;
        if let Some(first) = labels.insert(input.clone(), label) {
            return Err(refuse(format!("{input} has a label in row {} too", first.row)));
        }
    }
    if labels.is_empty() { Err(Problem::input("it has no labels")) } else { Ok(labels) }
}

fn label(sheet: &Sheet, row: &SheetRow) -> Result<(String, Label), String> {
    let cell = |name: &str| {
        let text = sheet.column(name).map_or("", |column| row.cell(column)).trim().to_lowercase();
        if ["-", "none", "n/a", "na", "null"].contains(&text.as_str()) {
            String::new()
        } else {
            text
        }
    };
    let [input, new, focus, relation, about] = COLUMNS.map(cell);
    if input.is_empty() {
        return Err("it names no input".into());
    }
    if new.is_empty() {
        return Err("new has no count: write 0 if it opens no request".into());
    }
    let count = new.replace(',', ".").parse::<f64>().ok();
    let count = count.filter(|it| it.fract() == 0.0 && (0.0..=MOST_NEW as f64).contains(it));
    let new = count.ok_or(format!("new is `{new}`, not a count from 0 to {MOST_NEW}"))? as usize;
    let relation = match (relation.replace("canceled", "cancelled").as_str(), about.is_empty()) {
        ("", true) => None,
        ("", false) | (_, true) => return Err("relation and about go together".into()),
        (word, _) => {
            let relation = Relation::deserialize(StrDeserializer::<Error>::new(word));
            Some((relation.map_err(|error| format!("relation: {error}"))?, about))
        }
    };
    let ids = focus.split(|letter: char| !letter.is_alphanumeric()).filter(|id| !id.is_empty());
    let split = Some(cell("split")).filter(|it| !it.is_empty()).unwrap_or(WHOLE.into());
    Ok((
        input,
        Label { row: row.number, split, new, focus: ids.map(Into::into).collect(), relation },
    ))
}

impl Label {
    /// The requests that it names.
    pub fn named(&self) -> impl Iterator<Item = &String> {
        self.focus.iter().chain(self.relation.iter().map(|(_, about)| about))
    }

    /// What a judge that agreed would have ruled. A count names no clauses, so they are spread evenly.
    pub fn ruling(&self, question: &InputQuestion, steps: &[ConversationStep]) -> Ruling {
        let opener = |place: &usize| &steps[question.open[*place].opened_by].id;
        let places = || 0..question.open.len();
        let clauses = question.clauses.len();
        let relations = self.relation.iter().flat_map(|(relation, about)| {
            places().filter(move |place| opener(place) == about).map(|place| (place, *relation))
        });
        Ruling {
            advanced: places().filter(|place| self.focus.contains(opener(place))).collect(),
            relations: relations.collect(),
            new: (0..self.new).map(|ordinal| ordinal * clauses / self.new).collect(),
        }
    }
}
