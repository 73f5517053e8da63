//! The table that `replay` reads, as spreadsheets save it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::files::read_text;
use super::spreadsheet::{DecimalMark, Sheet, yes_or_no};
use super::yaml::suggestion;
use crate::experiment::money::Usd;
use crate::experiment::problem::Problem;
use crate::search::evidence::Observation;
use crate::search::space::shuffle_tasks;
use crate::search::table::Table;

const REQUIRED: [&str; 4] = ["task", "arm", "success", "cost_usd"];
const MOST_ARMS: usize = 200;
const MOST_CELLS: usize = 2_000_000;

pub struct Outcomes {
    /// The teacher, then the others by name.
    pub arms: Vec<String>,
    /// In the seed's order.
    pub tasks: Vec<String>,
    pub table: Table,
    pub has_visible: bool,
    pub synthetic: bool,
    pub warnings: Vec<String>,
}

impl Outcomes {
    pub fn read(path: &Path, teacher: &str, seed: u64) -> Result<Self, Problem> {
        let named = |problem: Problem| Problem {
            message: format!("{}: {}", path.display(), problem.message),
            ..problem
        };
        Self::parse(&read_text(path)?, teacher, seed).map_err(named)
    }

    pub fn parse(text: &str, teacher: &str, seed: u64) -> Result<Self, Problem> {
        let sheet = Sheet::parse(text, &REQUIRED)?;
        let [task, arm, success, cost] =
            REQUIRED.map(|name| sheet.column(name).unwrap_or_default());
        let [visible, quality, synthetic] =
            ["visible", "quality", "synthetic"].map(|name| sheet.column(name));
        let mark = DecimalMark::of(&sheet, cost)?;
        let mut cells: BTreeMap<&str, HashMap<&str, Vec<Observation>>> = BTreeMap::new();
        let mut any_synthetic = false;
        for row in &sheet.rows {
            let wrong = |name: &str, text: &str, expected: &str| {
                Problem::input(format!("row {}: {name} is `{text}`, not {expected}", row.number))
            };
            let flag = |name, column: Option<usize>| match column
                .map(|column| row.cell(column))
                .filter(|text| !text.is_empty())
            {
                Some(text) => yes_or_no(text).map(Some).ok_or_else(|| wrong(name, text, "1 or 0")),
                None => Ok(None),
            };
            if row.cell(success).is_empty() && row.cell(cost).is_empty() {
                continue;
            }
            if let Some((name, _)) = REQUIRED
                .iter()
                .zip([task, arm, success, cost])
                .find(|(_, column)| row.cell(*column).is_empty())
            {
                return Err(Problem::input(format!("row {}: {name} is empty", row.number)));
            }
            let dollars = mark.number(row.cell(cost));
            let expected = if dollars.is_some_and(|dollars| dollars < 0.0) {
                "an amount of 0 or more: a cost can't be negative"
            } else {
                "an amount of dollars"
            };
            let score = quality.map(|column| row.cell(column)).filter(|text| !text.is_empty());
            let score = score.map(|text| {
                mark.number(text)
                    .filter(|score| *score >= 0.0)
                    .ok_or_else(|| wrong("quality", text, "a score"))
            });
            any_synthetic |= flag("synthetic", synthetic)? == Some(true);
            cells.entry(row.cell(arm)).or_default().entry(row.cell(task)).or_default().push(
                Observation {
                    capped: false,
                    success: flag("success", Some(success))? == Some(true),
                    visible_passed: flag("visible", visible)?.unwrap_or(true),
                    quality: score.transpose()?,
                    cost: dollars
                        .and_then(Usd::from_dollars)
                        .ok_or_else(|| wrong("cost_usd", row.cell(cost), expected))?,
                    running_totals: Box::default(),
                },
            );
        }

        let arms = teacher_first(cells.keys().copied().collect(), teacher)?;
        let mut tasks: Vec<(String, &str)> =
            cells[arms[0]].keys().map(|task| (task.to_lowercase(), *task)).collect();
        if arms.len() > MOST_ARMS || arms.len() * tasks.len() > MOST_CELLS {
            return Err(Problem::input(format!(
                "it has {} arms and {} tasks; the limits are {MOST_ARMS} arms and {MOST_CELLS} cells",
                arms.len(),
                tasks.len()
            )));
        }
        tasks.sort_unstable();
        shuffle_tasks(&mut tasks, seed, |(name, _)| name);
        let of_teacher = &cells[arms[0]];
        let all_tasks = cells.values().flat_map(HashMap::keys);
        let unmatched: BTreeSet<_> =
            all_tasks.filter(|task| !of_teacher.contains_key(*task)).collect();
        let warning = unmatched.first().map(|task| {
            let more = match unmatched.len() {
                1 => String::new(),
                all => format!(" and {} more", all - 1),
            };
            format!("left out the task `{task}`{more}, for which the teacher has no row")
        });
        let column = |arm: &&str| {
            let mut by_task = cells.remove(*arm).unwrap_or_default();
            tasks.iter().map(|(_, task)| by_task.remove(task).unwrap_or_default()).collect()
        };
        Ok(Self {
            table: Table(arms.iter().map(column).collect()),
            arms: arms.into_iter().map(String::from).collect(),
            tasks: tasks.into_iter().map(|(_, task)| task.to_owned()).collect(),
            has_visible: visible.is_some(),
            synthetic: any_synthetic,
            warnings: warning.into_iter().collect(),
        })
    }
}

fn teacher_first<'a>(mut arms: Vec<&'a str>, teacher: &str) -> Result<Vec<&'a str>, Problem> {
    arms.sort_by_key(|arm| arm.to_lowercase());
    if let Some(pair) =
        arms.windows(2).find(|pair| pair[0].to_lowercase() == pair[1].to_lowercase())
    {
        return Err(Problem::input(format!(
            "the arms `{}` and `{}` differ only in letter case",
            pair[0], pair[1]
        ))
        .help("spell each arm one way"));
    }
    let Some(position) =
        arms.iter().position(|arm| arm.to_lowercase() == teacher.trim().to_lowercase())
    else {
        let problem = Problem::input(format!("no row has the teacher `{teacher}` as its arm"));
        return Err(if arms.is_empty() {
            problem
        } else {
            problem.help(suggestion(teacher, &arms))
        });
    };
    arms[..=position].rotate_right(1);
    Ok(arms)
}
