//! A job's report.

use std::collections::{BTreeMap, HashSet};

use crate::cli::text::{UNKNOWN, duration, known, labelled, signed_dollars, table, wrapped};
use crate::experiment::money::Usd;
use crate::project::store::jobs::Status;
use crate::report::advice::counted;
use crate::report::document::{AttemptRow, PolicyRow, Report, Savings};
use crate::report::policies::{chance, percent, percent_down, percent_exactly};
use crate::search::verdict::Verdict;

const POLICIES_SHOWN: usize = 8;
pub const SYNTHETIC: &str = "SYNTHETIC: these models, prices and results are made up.\n\n";

pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Proven => "proven",
        Verdict::Provisional => "provisional",
        Verdict::KeepTeacher => "keep-teacher",
    }
}

pub fn render(report: &Report, all: bool) -> String {
    let mut text = if report.synthetic { SYNTHETIC.to_owned() } else { String::new() };
    let so_far = match report.status {
        Status::Completed => String::new(),
        status => format!(
            " so far, since the job is {}",
            if status == Status::Failed { "stopped" } else { status.name() }
        ),
    };
    text += &wrapped(
        "",
        &format!("Verdict{so_far}: {}. {}", verdict_name(report.verdict), report.summary),
    );
    text += &format!("\n{}\n", policy_tables(report, all));
    if let Some((savings, selected)) = report.savings.as_ref().zip(report.policy(&report.selected))
    {
        text += &saving_lines(savings, selected);
    }
    if report.best_direct != report.selected {
        let saving = report
            .policy(&report.best_direct)
            .and_then(|row| row.saving)
            .filter(|_| report.best_direct != report.teacher);
        let saves = saving
            .map_or(", the teacher".into(), |saving| format!(", which saves {}", percent(saving)));
        text += &labelled(
            "Interactive",
            &format!("The best policy of one step is {}{saves}.", report.best_direct),
        );
    }
    text.extend(
        report.to_settle.iter().map(|to_settle| labelled("To settle it", &to_settle.advice)),
    );
    for opportunity in &report.opportunities {
        let ids: Vec<String> =
            opportunity.attempts.iter().take(3).map(|id| format!("{id:.8}")).collect();
        text += &labelled(
            "Opportunity",
            &format!("{} See attempts {}.", opportunity.message, ids.join(", ")),
        );
    }
    text += &super::inventory::in_report(report);
    text += &super::weave::of_attempts(&report.attempts);
    text += &labelled("Spend", &spend(report));
    text += &labelled("Rests on", &basis(report));
    for task in report.basis.left_out.iter().take(5) {
        text += &labelled("Left out", &format!("{}: {}", task.task, task.reason));
    }
    text.extend(report.warnings.iter().map(|warning| labelled("Warning", warning)));
    text.extend(report.error.iter().map(|error| labelled("Stopped by", error)));
    text
}

pub fn next_step(report: &Report) -> String {
    let next = match (report.status, report.verdict) {
        (Status::Running, _) => format!("`loopgauge cancel {:.8}` stops the job.", report.job_id),
        (Status::Completed, Verdict::KeepTeacher) => "`loopgauge compare` shows the policies task by task.".into(),
        (Status::Completed, _) => "`loopgauge run --prompt TEXT` does new work under this policy. To adopt it, see .loopgauge/generated/instructions.md".into(),
        _ => format!("`loopgauge optimize --resume {:.8}` goes on, and pays for no finished attempt again.", report.job_id),
    };
    labelled("Next", &next)
}

/// The policies that the verdict names, each model's best one, and then the next best.
fn most_telling(report: &Report) -> Vec<&PolicyRow> {
    let named = [
        Some(&report.teacher),
        Some(&report.selected),
        Some(&report.best_direct),
        report.best_so_far.as_ref(),
    ];
    let mut models = HashSet::new();
    let mut is_essential = |row: &PolicyRow| {
        let first_of_model = row.steps.len() == 1 && models.insert(row.steps[0].model.clone());
        first_of_model || named.contains(&Some(&row.id))
    };
    let essential: Vec<bool> = report.policies.iter().map(&mut is_essential).collect();
    let mut room = 0..POLICIES_SHOWN.saturating_sub(essential.iter().filter(|is| **is).count());
    let rows = report.policies.iter().zip(essential);
    rows.filter(|(_, essential)| *essential || room.next().is_some()).map(|(row, _)| row).collect()
}

fn policy_tables(report: &Report, all: bool) -> String {
    let shown = if all { report.policies.iter().collect() } else { most_telling(report) };
    let mark = |number: usize, row: &PolicyRow| {
        format!("{}{}", if row.id == report.selected { "*" } else { "" }, number + 1)
    };
    let gate = table(
        &[">", "policy", ">tasks", ">ratio", ">chance", ">$/success", ">saving", "eligible?"],
        shown.iter().enumerate().map(|(number, row)| {
            let against_teacher = |figure: Option<f64>| figure.filter(|_| row.id != report.teacher);
            vec![
                mark(number, row),
                row.id.to_string(),
                row.tasks.to_string(),
                known(against_teacher(row.ratio), percent_down),
                known(against_teacher(row.probability), chance),
                known(row.cost_per_success_usd, |cost| cost.to_string()),
                known(against_teacher(row.saving), percent),
                row.reason.clone(),
            ]
        }),
    );
    let score = |score: Option<f64>| known(score, |score| format!("{score:.0}"));
    let detail = table(
        &[">", ">success (95% interval)", ">quality (ratio)", ">similar/differs", ">median time"],
        shown.iter().enumerate().map(|(number, row)| {
            let interval = row.success_rate_low.zip(row.success_rate_high);
            let interval =
                interval.map(|(low, high)| format!(" ({:.0}-{:.0})", 100.0 * low, 100.0 * high));
            vec![
                mark(number, row),
                known(row.success_rate, percent) + &interval.unwrap_or_default(),
                score(row.quality)
                    + &row
                        .quality_ratio
                        .map(|ratio| format!(" ({})", percent_down(ratio)))
                        .unwrap_or_default(),
                row.similarity.map_or(UNKNOWN.into(), |_| {
                    format!("{}/{}", score(row.similarity), score(row.difference))
                }),
                known(row.median_ms, duration),
            ]
        }),
    );
    let hidden = report.policies.len() - shown.len();
    let more = if hidden > 0 {
        format!(" {hidden} more are in `--json` and `report --all`.")
    } else {
        String::new()
    };
    let key = format!(
        "A * marks the selected policy. The ratio is a policy's success over the teacher's on the same tasks, and the chance is that it truly reaches {}.{more}",
        percent_exactly(report.basis.gate)
    );
    format!("{gate}\n{detail}\n{}{}", super::token_use::render(&shown, mark), wrapped("", &key))
}

fn saving_lines(savings: &Savings, selected: &PolicyRow) -> String {
    let interval = selected.saving_low.zip(selected.saving_high);
    let interval = interval
        .map(|(low, high)| format!(" (95% interval: {} to {})", percent(low), percent(high)));
    let mut text = format!(
        "{} per success{}, and {} per run.",
        known(selected.saving, percent),
        interval.unwrap_or_default(),
        signed_dollars(savings.per_run_usd)
    );
    let vanishes = |cost: f64| {
        format!("the saving vanishes if a failed task costs you {}", signed_dollars(cost))
    };
    text += &match (savings.failure_cost_usd, savings.failure_cost_at_worst_usd) {
        (Some(cost), _) => format!(" It fails more often than the teacher: {}.", vanishes(cost)),
        (None, Some(cost)) => format!(
            " It failed no more often than the teacher. At the low end of its ratio, {}.",
            vanishes(cost)
        ),
        (None, None) => " It fails no more often than the teacher.".into(),
    };
    let net: Vec<String> = savings
        .amortised
        .iter()
        .map(|after| format!("{} after {}", signed_dollars(after.saving_usd), after.runs))
        .collect();
    let break_even = savings
        .break_even_runs
        .map(|runs| format!("The job pays for itself after {}. ", counted(runs as usize, "run")));
    labelled("Saving", &text)
        + &labelled(
            "Break-even",
            &format!(
                "{}Net of its spend: {} runs.",
                break_even.unwrap_or_default(),
                net.join(", ")
            ),
        )
}

fn spend(report: &Report) -> String {
    let count = |matches: &dyn Fn(&AttemptRow) -> bool| {
        report.attempts.iter().filter(|row| matches(row)).count()
    };
    let parts = [
        ("reused", count(&|row| row.reused)),
        ("cut", count(&|row| row.ending == "cut")),
        ("lost to faults", count(&|row| row.ending == "fault")),
    ];
    let parts: String = parts
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(name, count)| format!(", {count} {name}"))
        .collect();
    let unsettled = match report.unsettled_usd {
        Usd::ZERO => String::new(),
        amount => {
            format!(" Of that, {amount} is the worst case of requests whose usage has not come.")
        }
    };
    format!(
        "{} of {}, for {}{parts}.{unsettled}",
        report.spend_usd,
        report.budget_usd,
        counted(report.attempts.len(), "attempt")
    )
}

fn basis(report: &Report) -> String {
    let basis = &report.basis;
    let mut graders: BTreeMap<&str, usize> = BTreeMap::new();
    basis.tasks.iter().for_each(|task| *graders.entry(task.graded_by).or_default() += 1);
    let mut parts: Vec<String> = graders
        .iter()
        .map(|(grader, count)| format!("{} graded by {grader}", counted(*count, "task")))
        .collect();
    parts
        .extend((!basis.left_out.is_empty()).then(|| format!("{} left out", basis.left_out.len())));
    parts.extend(
        basis
            .agent
            .iter()
            .zip(&basis.agent_version)
            .map(|(agent, version)| format!("the {agent} agent, {version}")),
    );
    parts.extend(report.catalog_as_of.iter().map(|date| format!("prices: {date}")));
    parts.extend(basis.confinement.iter().map(|confinement| format!("confinement: {confinement}")));
    parts.extend([format!("seed {}", basis.seed), format!("job {}", report.job_id)]);
    parts.join("; ") + "."
}
