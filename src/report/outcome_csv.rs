//! A job's evidence as the table that `replay` reads.

use anyhow::Result;

use super::facts::Facts;
use crate::project::spreadsheet::as_text;
use crate::search::evidence::Slot;

/// Repairs are left out: a table has no way to say what an attempt went on from.
pub fn outcome_csv(facts: &Facts) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let columns = ["task", "arm", "success", "cost_usd", "visible", "quality", "synthetic"];
    let shown = columns.len() - usize::from(!facts.synthetic);
    writer.write_record(&columns[..shown])?;
    let mut cells: Vec<_> =
        facts.rows.iter().filter(|(cell, _)| !matches!(cell.slot, Slot::Repair(_))).collect();
    cells.sort_by_key(|(cell, _)| (cell.task, cell.arm, cell.slot));
    for (_, index) in cells {
        let row = &facts.attempts[*index];
        let flag = |flag: Option<bool>| u8::from(flag == Some(true)).to_string();
        let quality = row.quality.map(|quality| format!("{quality:.2}")).unwrap_or_default();
        let cost = row.compared_cost_usd.dollars().to_string();
        let record = [
            as_text(row.task.as_str()),
            as_text(row.arm.as_str()),
            flag(row.success),
            cost,
            flag(row.visible_passed),
            quality,
            "1".into(),
        ];
        writer.write_record(&record[..shown])?;
    }
    Ok(writer.into_inner()?)
}
