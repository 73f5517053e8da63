//! Axes and marks. Positions are percentages, so a chart fits any width and its text keeps its size.

use maud::{Markup, html};

const STEPS: f64 = 5.0;
/// Beyond this share of the width, a label runs to the left.
pub const TEXT_TURNS_AT: f64 = 0.6;

/// From one round number to another.
pub struct Axis {
    pub low: f64,
    pub high: f64,
    step: f64,
}

impl Axis {
    pub fn over(values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = finite
            .map(|value| (value, value))
            .reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))
            .unwrap_or_default();
        let high = if high > low { high } else { low + 1.0 };
        let rough = (high - low) / STEPS;
        let power = 10_f64.powf(rough.log10().floor());
        let round = [1.0, 2.0, 5.0].into_iter().find(|it| it * power >= rough * 0.85);
        let step = round.unwrap_or(10.0) * power;
        let low = (low / step + 1e-9).floor();
        let high = (high / step - 1e-9).ceil();
        Self { low: low * step, high: high * step, step }
    }

    /// For counts, which have no ticks between whole numbers.
    pub fn whole(self) -> Self {
        Self { step: self.step.max(1.0), ..self }
    }

    /// It ends where it is told to, and has its ticks at whole numbers.
    pub fn between(low: f64, high: f64) -> Self {
        Self { low, high, step: ((high - low) / (STEPS + 1.0)).ceil() }
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        let first = (self.low / self.step - 1e-6).ceil() as i64;
        let last = (self.high / self.step + 1e-6).floor() as i64;
        (first..=last).map(|number| number as f64 * self.step)
    }

    fn share(&self, value: f64) -> f64 {
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// With no more decimals than its ticks need.
    pub fn dollars(&self, value: f64) -> String {
        let digits =
            if self.step >= 1.0 { 0 } else { (-self.step.log10() - 1e-9).ceil().max(2.0) as usize };
        let sign = if value < -self.step / 2.0 { "-" } else { "" };
        format!("{sign}${:.digits$}", value.abs())
    }
}

pub fn percentage(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

pub struct Chart {
    pub x: Axis,
    pub y: Axis,
}

pub struct AxisLabels<'a> {
    /// What it shows, for those who can't see it.
    pub summary: &'a str,
    pub x: &'a str,
    pub y: &'a str,
    pub x_tick: &'a dyn Fn(f64) -> String,
    pub y_tick: &'a dyn Fn(f64) -> String,
}

impl Chart {
    pub fn across(&self, value: f64) -> String {
        percentage(self.x.share(value))
    }

    pub fn up(&self, value: f64) -> String {
        percentage(1.0 - self.y.share(value))
    }

    /// From the top left, with 1 for the whole width or height.
    pub fn shares(&self, (x, y): (f64, f64)) -> (f64, f64) {
        (self.x.share(x), 1.0 - self.y.share(y))
    }

    pub fn line(&self, class: &str, from: (f64, f64), to: (f64, f64)) -> Markup {
        html! {
            line class=(class) x1=(self.across(from.0)) y1=(self.up(from.1))
                x2=(self.across(to.0)) y2=(self.up(to.1)) {}
        }
    }

    pub fn level(&self, class: &str, y: f64) -> Markup {
        self.line(class, (self.x.low, y), (self.x.high, y))
    }

    pub fn dot(&self, class: &str, (x, y): (f64, f64), radius: u32, title: &str) -> Markup {
        html! { circle class=(class) cx=(self.across(x)) cy=(self.up(y)) r=(radius) { title { (title) } } }
    }

    /// `shift` is in pixels. The text runs towards the middle, so that it stays in the chart.
    pub fn label(&self, class: &str, (x, y): (f64, f64), shift: (i32, i32), text: &str) -> Markup {
        let (anchor, dx) =
            if self.x.share(x) > TEXT_TURNS_AT { ("end", -shift.0) } else { ("start", shift.0) };
        html! {
            text.label.(class) x=(self.across(x)) y=(self.up(y)) dx=(dx) dy=(shift.1) text-anchor=(anchor) { (text) }
        }
    }

    pub fn draw(&self, labels: AxisLabels, marks: Markup) -> Markup {
        html! {
            div.chart {
                svg role="img" aria-label=(labels.summary) {
                    text.title x="-48" y="-20" { (labels.y) }
                    text.title x="100%" y="100%" dy="42" text-anchor="end" { (labels.x) }
                    @for tick in self.y.ticks() {
                        (self.level("rule", tick))
                        text x="-10" y=(self.up(tick)) dy="4" text-anchor="end" { ((labels.y_tick)(tick)) }
                    }
                    @for tick in self.x.ticks() {
                        text x=(self.across(tick)) y="100%" dy="22" text-anchor="middle" { ((labels.x_tick)(tick)) }
                    }
                    (marks)
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_has_round_ticks_around_any_values() {
        let ticks = |values: &[f64]| {
            let axis = Axis::over(values.iter().copied());
            axis.ticks().map(|tick| axis.dollars(tick)).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(ticks(&[-12.0, 31.0]), "-$20 -$10 $0 $10 $20 $30 $40");
        assert_eq!(ticks(&[0.0, 0.007]), "$0.000 $0.002 $0.004 $0.006 $0.008");
        assert_eq!(ticks(&[0.0, f64::NAN]), "$0.00 $0.20 $0.40 $0.60 $0.80 $1.00");
        assert_eq!(ticks(&[]), ticks(&[0.0]));
        assert!(Axis::over([1.0, 3.0]).whole().ticks().eq([1.0, 2.0, 3.0]));
    }
}
