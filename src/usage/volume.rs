//! A project's token mix and monthly spend, measured on its everyday transcripts.

use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::experiment::bill::{Tokens, Usage};
use crate::experiment::money::Usd;
use crate::provider::price_book::PriceBook;
use crate::transcript::session::{Detail, Session};
use crate::transcript::survey::survey;

const MONTH_DAYS: i32 = 30;
/// Fewer days than this are taken as this many, so that one busy day isn't a month's pace.
const LEAST_DAYS: i32 = 7;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    pub since: Date,
    pub until: Date,
    pub calls: usize,
    pub tokens: Tokens,
    /// False if no call was on the teacher's model, so that all the others stand in for it.
    pub on_teacher: bool,
    /// At the teacher's prices.
    pub monthly_spend_usd: Usd,
}

impl Volume {
    pub fn assumption(&self) -> String {
        let Self { since, until, calls, monthly_spend_usd, .. } = self;
        let models = if self.on_teacher { "the teacher's model" } else { "other models" };
        format!(
            "A month costs {monthly_spend_usd} at the teacher's API rates, going by {calls} calls to {models} in this project's transcripts from {since} to {until}. For a team's figure, give --monthly-spend."
        )
    }
}

/// Over the 30 days up to the latest call.
pub fn volume(
    sessions: &[Session],
    prices: &PriceBook,
    teacher: &str,
    today: Date,
) -> Option<Volume> {
    let zone = TimeZone::system();
    let teacher = prices.model(teacher).ok()?;
    let survey = survey(sessions, Detail::Calls, |_, transcript| {
        let dated = transcript.paid_calls().filter_map(|(entry, call, usage)| {
            Some((zone.to_datetime(entry.at?).date(), call.model.clone(), usage.clone()))
        });
        dated.collect::<Vec<(Date, String, Usage)>>()
    });
    let mut calls: Vec<_> = survey.digests.into_iter().flatten().collect();
    let mut models: std::collections::HashSet<String> =
        calls.iter().map(|it| it.1.clone()).collect();
    models.retain(|name| prices.model(name).is_ok_and(|model| model.id == teacher.id));
    calls.retain(|(_, model, _)| models.is_empty() || models.contains(model));

    let first = calls.iter().map(|call| call.0).min()?;
    let until = calls.iter().map(|call| call.0).max()?;
    let since = first.max(until.saturating_sub((MONTH_DAYS - 1).days()));
    calls.retain(|call| call.0 >= since);
    let rates = teacher.current_prices();
    let cost = |usage: &Usage| {
        let plain = || rates.standard.rates.cost(usage.tokens, usage.cache_write_1h);
        rates.cost(usage).unwrap_or_else(plain)
    };
    let spend: Usd = calls.iter().map(|call| cost(&call.2)).sum();
    let days = ((today - first).get_days() + 1).clamp(LEAST_DAYS, MONTH_DAYS);
    let volume = Volume {
        since,
        until,
        calls: calls.len(),
        tokens: calls.iter().map(|call| call.2.tokens).sum(),
        on_teacher: !models.is_empty(),
        monthly_spend_usd: Usd::nearest(spend.dollars() * f64::from(MONTH_DAYS) / f64::from(days)),
    };
    Some(volume).filter(|volume| volume.tokens.total() > 0)
}
