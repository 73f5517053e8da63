//! Adds up calls by day, week, month, model, project, session or user.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::expiry::expiries;
use super::tariffs::{Tariffs, model_name};
use super::totals::Totals;
use crate::experiment::money::Usd;
use crate::experiment::problem::Problem;
use crate::transcript::neutral::Transcript;

const UNKNOWN: &str = "unknown";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum By {
    #[default]
    Day,
    Week,
    Month,
    Model,
    Project,
    Session,
    User,
}

/// Whole days in one time zone, with both ends in.
#[derive(Clone, Debug)]
pub struct Period {
    pub since: Option<Date>,
    pub until: Option<Date>,
    pub zone: TimeZone,
}

impl Period {
    pub fn check(&self) -> Result<(), Problem> {
        match self.since.zip(self.until) {
            Some((since, until)) if since > until => {
                Err(Problem::input(format!("--since {since} is after --until {until}")))
            }
            _ => Ok(()),
        }
    }

    pub fn day(&self, at: Timestamp) -> Date {
        self.zone.to_datetime(at).date()
    }

    /// What has no time is only in a period that has no ends.
    pub fn holds(&self, at: Option<Timestamp>) -> bool {
        let day = || at.map(|at| self.day(at));
        self.since.is_none_or(|since| day() >= Some(since))
            && self.until.is_none_or(|until| day().is_some_and(|day| day <= until))
    }
}

pub fn iso_week(day: Date) -> String {
    let week = day.iso_week_date();
    format!("{}-W{:02}", week.year(), week.week())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CacheLoss {
    pub calls: u64,
    pub resent_tokens: u64,
    pub cost_usd: Usd,
}

impl CacheLoss {
    fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.resent_tokens = self.resent_tokens.saturating_add(other.resent_tokens);
        self.cost_usd += other.cost_usd;
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct SpendingRow {
    pub key: String,
    #[serde(flatten)]
    pub totals: Totals,
    /// The two parts of the totals: a person's own sessions, and the attempts of jobs and runs.
    pub everyday: Totals,
    pub experiments: Totals,
}

#[derive(Clone, Debug, Default)]
pub struct Spending {
    pub totals: Totals,
    rows: BTreeMap<String, Totals>,
    pub sessions: u64,
    pub days: Option<(Date, Date)>,
    pub expired_cache: CacheLoss,
    pub unpriced_models: BTreeSet<String>,
}

impl Spending {
    /// `owner` is the session's project or its user, whichever the rows go by.
    pub fn of(
        transcript: &Transcript,
        owner: &str,
        by: By,
        period: &Period,
        tariffs: &Tariffs,
    ) -> Self {
        let mut spending = Self::default();
        for (entry, call, usage) in transcript.paid_calls().filter(|it| period.holds(it.0.at)) {
            let day = entry.at.map(|at| period.day(at));
            let key = match by {
                By::Day => day.map(|day| day.to_string()),
                By::Week => day.map(iso_week),
                By::Month => day.map(|day| format!("{}-{:02}", day.year(), day.month())),
                By::Model => Some(model_name(&call.model).to_owned()),
                By::Project | By::User => Some(owner.to_owned()),
                By::Session => transcript.session.clone(),
            };
            let cost = tariffs.cost(&call.model, entry.at, usage);
            if cost.is_none() {
                spending.unpriced_models.insert(model_name(&call.model).to_owned());
            }
            spending
                .add(key.unwrap_or_else(|| UNKNOWN.into()), Totals::of_call(usage.tokens, cost));
            spending.span(day.zip(day));
            spending.sessions = 1;
        }
        let expired = transcript.threads.iter().flat_map(|thread| expiries(thread, tariffs));
        for expiry in expired.filter(|expiry| period.holds(Some(expiry.at))) {
            spending.expired_cache.add(CacheLoss {
                calls: 1,
                resent_tokens: expiry.tokens,
                cost_usd: expiry.lost,
            });
        }
        spending
    }

    pub fn absorb(&mut self, other: Self) {
        other.rows.into_iter().for_each(|(key, totals)| self.add(key, totals));
        self.sessions += other.sessions;
        self.span(other.days);
        self.expired_cache.add(other.expired_cache);
        self.unpriced_models.extend(other.unpriced_models);
    }

    /// Of this and the experiments together. Times in their order, and the rest with the dearest
    /// first.
    pub fn rows(&self, experiments: &Self, by: By) -> Vec<SpendingRow> {
        let row = |key: &String| {
            let [everyday, experiments] =
                [self, experiments].map(|part| part.rows.get(key).copied().unwrap_or_default());
            let mut totals = everyday;
            totals += experiments;
            SpendingRow { key: key.clone(), totals, everyday, experiments }
        };
        let keys: BTreeSet<&String> = self.rows.keys().chain(experiments.rows.keys()).collect();
        let mut rows: Vec<SpendingRow> = keys.into_iter().map(row).collect();
        if matches!(by, By::Model | By::Project | By::Session | By::User) {
            rows.sort_by_key(|row| std::cmp::Reverse(row.totals.cost_usd));
        }
        rows
    }

    fn add(&mut self, key: String, totals: Totals) {
        self.totals += totals;
        *self.rows.entry(key).or_default() += totals;
    }

    fn span(&mut self, days: Option<(Date, Date)>) {
        let both = self.days.into_iter().chain(days);
        self.days = both.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)));
    }
}
