//! A job's evidence as the table that `replay` reads.

use anyhow::Result;

use super::facts::Facts;
use crate::project::spreadsheet::as_text;
use crate::search::evidence::{Slot, State};

/// Repairs are left out: a table has no way to say what an attempt went on from.
pub fn outcome_csv(facts: &Facts) -> Result<Vec<u8>> {
    let mut cells: Vec<_> =
        facts.rows.iter().filter(|(cell, _)| !matches!(cell.slot, Slot::Repair(_))).collect();
    cells.sort_by_key(|(cell, _)| (cell.task, cell.arm, cell.slot));
    let (mut records, mut has_near_misses, mut has_capped) = (Vec::new(), false, false);
    for (cell, index) in cells {
        let row = &facts.attempts[*index];
        let State::Seen(seen) = facts.evidence.column(cell.arm, cell.slot).at(cell.task) else {
            continue;
        };
        has_near_misses |= !seen.success && seen.progress.is_some_and(|share| share > 0.0);
        has_capped |= seen.capped;
        let flag = |flag: bool| u8::from(flag).to_string();
        records.push([
            as_text(row.task.as_str()),
            as_text(row.arm.as_str()),
            flag(seen.success),
            row.compared_cost_usd.dollars().to_string(),
            flag(seen.visible_passed),
            seen.quality.map(|quality| format!("{quality:.2}")).unwrap_or_default(),
            flag(facts.synthetic),
            seen.progress.map(|share| format!("{share:.4}")).unwrap_or_default(),
            flag(seen.capped),
        ]);
    }
    let always = ["task", "arm", "success", "cost_usd", "visible", "quality"].map(|it| (it, true));
    let if_telling =
        [("synthetic", facts.synthetic), ("progress", has_near_misses), ("capped", has_capped)];
    let columns = || always.into_iter().chain(if_telling);
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns().filter(|(_, shown)| *shown).map(|(name, _)| name))?;
    for record in &records {
        let shown = record.iter().zip(columns()).filter(|(_, (_, shown))| *shown);
        writer.write_record(shown.map(|(cell, _)| cell))?;
    }
    Ok(writer.into_inner()?)
}
