//! What would lower the bill, and what past changes did.

use super::figures::warnings;
use super::report::SYNTHETIC;
use crate::cli::text::{known, labelled, table, wrapped};
use crate::experiment::money::Usd;
use crate::experiment::text::counted;
use crate::intent::figures::Stats;
use crate::report::policies::{percent, percent_down};
use crate::savings::command::SavingsReport;
use crate::savings::levers::Lever;
use crate::savings::outcomes::{LEAST_COMPLETED, Outcome};
use crate::wording::figures::{cost_in_words, day, dollars, word};
use crate::wording::table::{left, right};
use crate::wording::usage::PRICES;

pub fn render(report: &SavingsReport) -> String {
    let mut text = if report.synthetic { SYNTHETIC.to_owned() } else { String::new() };
    text += &wrapped("", &headline(report));
    for (exact, title) in [
        (true, "Exact: the same calls, at other prices"),
        (false, "Estimated: the agent may behave differently, so test these first"),
    ] {
        let levers: String =
            report.levers.iter().filter(|it| it.exact == exact).map(lever).collect();
        if !levers.is_empty() {
            text += &format!("\n{title}\n{levers}");
        }
    }
    text.extend(report.adoptions.iter().map(outcome));
    text += "\n";
    if report.levers.iter().any(|lever| lever.alone_usd != lever.saving_usd) {
        text += &labelled(
            "Overlap",
            "Each amount counts only what other changes leave to save, so they add up. Exact ones count first.",
        );
    }
    if !report.unused_mcp_servers.is_empty() {
        let names = Vec::from_iter(report.unused_mcp_servers.iter().cloned()).join(", ");
        let note = format!(
            "No session called these servers of .mcp.json: {names}. Transcripts don't show what their tools' definitions cost."
        );
        text += &labelled("Unused", &note);
    }
    text += &warnings(&report.warnings);
    if report.totals.calls > 0 {
        text += &labelled("Prices", PRICES);
    }
    if report.estimated_usd > Usd::ZERO {
        text += &labelled(
            "Next",
            "`loopgauge init` sets a project up for such tests. They need an API key.",
        );
    }
    text
}

fn headline(report: &SavingsReport) -> String {
    if report.totals.calls == 0 {
        return "No calls were found, so there is nothing to change.".into();
    }
    let days = report.window.since.zip(report.window.until);
    let spent = format!(
        "{} cost {} at API rates{}.",
        counted(report.totals.calls as usize, "call"),
        cost_in_words(&report.totals),
        days.map(|(since, until)| format!(", from {since} to {until}")).unwrap_or_default()
    );
    match (report.exact_usd, report.estimated_usd) {
        (Usd::ZERO, Usd::ZERO) => format!("Nothing is worth changing. {spent}"),
        (exact, Usd::ZERO) => format!("Other settings would have saved {exact}. {spent}"),
        (Usd::ZERO, estimated) => format!("Changes might have saved about {estimated}. {spent}"),
        (exact, more) => {
            format!("Other settings would have saved {exact}, and perhaps {more} more. {spent}")
        }
    }
}

fn lever(lever: &Lever) -> String {
    let advice = &lever.advice;
    let alone =
        (lever.alone_usd != lever.saving_usd).then(|| format!(" ({} alone)", lever.alone_usd));
    let title = format!("{} in {}{}", advice.kind, word(&lever.agent), alone.unwrap_or_default());
    let mut lines = vec![title, advice.change.clone()];
    lines.extend(advice.assumes.iter().map(|assumes| format!("Assumes: {assumes}")));
    lines.extend(advice.test.iter().map(|test| format!("Test: {test}")));
    format!("\n{}", labelled(&lever.saving_usd.to_string(), &lines.join("\n")))
}

fn outcome(outcome: &Outcome) -> String {
    let switch = &outcome.switch;
    let undone = switch.undone_at.map(|at| format!(", and undone on {}", day(at)));
    let title = format!(
        "{} was adopted on {}{}",
        switch.policy,
        day(switch.at),
        undone.unwrap_or_default()
    );
    let row = |name: &str, stats: &Stats| {
        let rate = known(stats.first_try_rate, percent);
        vec![name.into(), stats.completed.to_string(), dollars(stats.cost_per_completed_usd), rate]
    };
    let sides = table(
        &[
            left(""),
            right("completed requests"),
            right("cost of each"),
            right("right at first try"),
        ],
        [row("before", &switch.before), row("after", &switch.after)],
    );
    let measured = match outcome.saving {
        _ if outcome.too_little_to_tell => format!(
            "There is too little to tell: that takes {LEAST_COMPLETED} completed requests on each side."
        ),
        Some(saving) if saving < 0.0 => {
            format!("A completed request costs {} more.", percent(-saving))
        }
        Some(saving) => format!("A completed request costs {} less.", percent(saving)),
        None => "The costs can't be compared, since some calls have no price.".into(),
    };
    let predicted =
        outcome.predicted.map_or("The job's prediction is not in this clone.".into(), |it| {
            format!(
                "The job predicted a saving of {} per success, at {} of the earlier success rate.",
                percent(it.saving),
                percent_down(it.ratio)
            )
        });
    let words = format!(
        "{measured} {predicted} {} of the {} since then ran on the adopted model. This is no controlled trial: the work itself may have changed.",
        switch.after_on_policy,
        counted(switch.after.requests, "request")
    );
    format!("\n{}{sides}{}", wrapped("", &title), wrapped("", &words))
}
