//! Cost against success, and savings over time.

use maud::{Markup, html};

use super::chart::{Axis, AxisLabels, Chart};
use super::parts::id;
use crate::experiment::text::counted;
use crate::inventory::bands::grouped;
use crate::report::document::{PolicyRow, Report, Savings};
use crate::report::policies::{percent, percent_exactly};
use crate::wording::figures::signed_dollars;
use crate::wording::report::figures;

/// Beyond those that are numbered.
const MOST_DOTS: usize = 200;

pub fn role(row: &PolicyRow, report: &Report) -> &'static str {
    match row {
        _ if row.id == report.teacher => "teacher",
        _ if row.id == report.selected => "selected",
        _ => "other",
    }
}

/// A policy that has had no success has no cost per success.
fn point(row: &PolicyRow) -> Option<(f64, f64)> {
    Some((row.cost_per_success_usd?.dollars(), row.success_rate?))
}

/// `None` until some policy has had a success.
pub fn frontier(report: &Report, numbered: &[&PolicyRow]) -> Option<Markup> {
    let placed: Vec<_> =
        (1..).zip(numbered).filter_map(|(n, row)| Some((n, *row, point(row)?))).collect();
    placed.first()?;
    let teacher = report.policy(&report.teacher).and_then(point);
    let gate = teacher.map(|(_, rate)| rate * report.basis.gate);
    let lows = placed.iter().filter_map(|(_, row, _)| row.success_rate_low);
    let chart = Chart {
        x: Axis::over(placed.iter().map(|(.., at)| at.0 * 1.05).chain([0.0])),
        y: Axis::over(lows.chain(gate).chain([0.9, 1.0])),
    };
    let name = |row: &PolicyRow| {
        let figures = figures(row, report);
        format!("{}: {} per success, {} succeed", row.id, figures.cost, figures.success)
    };
    let rest = report.policies.iter().filter(|row| numbered.iter().all(|it| it.id != row.id));
    let rest = rest.filter_map(|row| Some((row, point(row)?)));
    let rest = rest.filter(|(_, (x, y))| *x <= chart.x.high && *y >= chart.y.low).take(MOST_DOTS);
    // Of the two that are named, the higher has its name above it, so that the names never meet.
    let selected = report.policy(&report.selected).and_then(point);
    let selected_is_higher =
        selected.zip(teacher).is_some_and(|(own, teachers)| own.1 >= teachers.1);
    let higher = if selected_is_higher { &report.selected } else { &report.teacher };
    let shift = |row: &PolicyRow| (12, if row.id == *higher { -15 } else { 31 });
    let marks = html! {
        @if let Some(((cost, _), gate)) = teacher.zip(gate) {
            rect.wanted width=(chart.across(cost)) height=(chart.up(gate)) {}
            (chart.level("gate", gate))
            (chart.label("gate", (chart.x.low, gate), (4, 15), "gate"))
        }
        @for (row, at) in rest { (chart.dot("rest", at, 3, &name(row))) }
        @for (_, row, (x, y)) in placed.iter().rev() {
            g class=(role(row, report)) {
                @if let Some((low, high)) = row.success_rate_low.zip(row.success_rate_high) {
                    (chart.line("interval", (*x, low), (*x, high)))
                }
                @if let Some((low, high)) = row.cost_interval() {
                    (chart.line("interval", (low, *y), (high, *y)))
                }
            }
        }
        @for (number, row, at) in placed.iter().rev() {
            g class=(role(row, report)) {
                (chart.dot("point", *at, 11, &name(row)))
                text.number x=(chart.across(at.0)) y=(chart.up(at.1)) dy="4" { (number) }
                @if role(row, report) != "other" { (chart.label("", *at, shift(row), role(row, report))) }
            }
        }
    };
    let labels = AxisLabels {
        summary: "Each policy's cost per success against its success rate. The table of policies has the figures.",
        x: "cost per success",
        y: "success rate",
        x_tick: &|tick| chart.x.dollars(tick),
        y_tick: &percent,
    };
    Some(html! {
        figure.frontier {
            (chart.draw(labels, marks))
            ol.policies {
                @for (number, row) in (1..).zip(numbered) {
                    li class=(role(row, report)) { span.badge { (number) } (id(row.id.as_str())) }
                }
            }
            figcaption {
                "The shaded corner is cheaper than the teacher and above the gate, which is "
                (percent_exactly(report.basis.gate)) " of its success rate. Lines are 95% intervals. "
                @if report.policies.len() > numbered.len() { "Small dots are further policies. " }
                "The verdict compares each with the teacher on the same tasks."
            }
        }
    })
}

pub fn savings(savings: &Savings) -> Markup {
    let net = |runs: f64| savings.per_run_usd * runs - savings.evidence_cost_usd.dollars();
    let x = Axis::over([0.0, (3.0 * savings.break_even_runs.unwrap_or(0) as f64).max(100.0)]);
    let y = Axis::over([net(0.0), 0.0, net(x.high)]);
    let last = x.high;
    let chart = Chart { x, y };
    let end = format!("{} after {} runs", signed_dollars(net(last)), grouped(last as u64));
    let marks = html! {
        (chart.level("zero", 0.0))
        g.selected {
            (chart.line("trend", (0.0, net(0.0)), (last, net(last))))
            (chart.dot("point", (last, net(last)), 4, &end))
            (chart.label("", (last, net(last)), (10, -10), &end))
            @if let Some(runs) = savings.break_even_runs {
                @let text = format!("break-even: {}", counted(runs as usize, "run"));
                (chart.dot("point", (runs as f64, 0.0), 6, &text))
                (chart.label("", (runs as f64, 0.0), (8, 20), &text))
            }
        }
    };
    let labels = AxisLabels {
        summary: &format!("The saving, less the evidence's cost, grows to {end}."),
        x: "runs under the selected policy",
        y: "saving, less the evidence's cost",
        x_tick: &|tick| grouped(tick as u64),
        y_tick: &|tick| chart.y.dollars(tick),
    };
    html! { figure.low { (chart.draw(labels, marks)) } }
}
