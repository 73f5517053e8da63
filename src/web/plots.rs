//! Savings over time.

use maud::{Markup, html};

use super::chart::{Axis, AxisLabels, Chart};
use crate::experiment::text::counted;
use crate::inventory::bands::grouped;
use crate::report::document::Savings;
use crate::wording::figures::signed_dollars;

pub fn savings(savings: &Savings) -> Markup {
    let net = |runs: f64| savings.per_run_usd * runs - savings.evidence_cost_usd.dollars();
    let x = Axis::over([0.0, (3.0 * savings.break_even_runs.unwrap_or(0) as f64).max(100.0)]);
    let y = Axis::over([net(0.0), 0.0, net(x.high)]);
    let last = x.high;
    let chart = Chart { x, y };
    let end = format!("{} after {} tasks", signed_dollars(net(last)), grouped(last as u64));
    let marks = html! {
        (chart.level("zero", 0.0))
        g.selected {
            (chart.line("trend", (0.0, net(0.0)), (last, net(last))))
            (chart.dot("point", (last, net(last)), 4, &end))
            (chart.label("", (last, net(last)), (10, -10), &end))
            @if let Some(runs) = savings.break_even_runs {
                @let text = format!("break-even: {}", counted(runs as usize, "task"));
                (chart.dot("point", (runs as f64, 0.0), 6, &text))
                (chart.label("", (runs as f64, 0.0), (8, 20), &text))
            }
        }
    };
    let labels = AxisLabels {
        summary: &format!("The saving, less the job's cost, grows to {end}."),
        x: "tasks done with the pick",
        y: "saving, less the job's cost",
        x_tick: &|tick| grouped(tick as u64),
        y_tick: &|tick| chart.y.dollars(tick),
    };
    html! { figure.low { (chart.draw(labels, marks)) } }
}
