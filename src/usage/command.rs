//! `usage`: what the agents cost, and what they called.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;

use super::invocations::{self, Firings, Invocation};
use super::record::{self, DateRange, UsageRecord};
use super::sources::{WorkingFolder, skipped_warning};
use super::spending::{By, CacheLoss, Period, Spending, SpendingRow, iso_week};
use super::tariffs::{Tariffs, unpriced_warning};
use super::totals::Totals;
use super::trace::events::{TraceEvent, trace};
use super::trace::file::{self, CiRun};
use crate::experiment::problem::Problem;
use crate::project::records::Records;
use crate::project::state::StateFolder;
use crate::project::store::connection::Store;
use crate::provider::catalog::Catalog;
use crate::runtime::environment::Environment;
use crate::transcript::discovery::Found;
use crate::transcript::repository::Repository;
use crate::transcript::session::{Detail, Session};
use crate::transcript::survey::survey;

const USUAL_CLEANUP_DAYS: u64 = 30;
/// Whoever keeps transcripts this long needs no warning.
const LONG_CLEANUP_DAYS: u64 = 365;

pub struct UsageOptions {
    pub paths: Vec<PathBuf>,
    pub by: By,
    pub period: Period,
    pub append: bool,
    pub scope: Option<String>,
    pub in_ci: bool,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageReport {
    /// It includes the demo's attempts.
    pub synthetic: bool,
    pub totals: Totals,
    pub by: By,
    pub rows: Vec<SpendingRow>,
    pub sessions: u64,
    /// CI runs, and sessions outside them.
    pub runs: u64,
    pub window: DateRange,
    pub time_zone: Option<String>,
    /// Always `catalog`: the API rates of each call's day.
    pub priced_by: &'static str,
    pub catalog_as_of: Date,
    pub expired_cache: CacheLoss,
    pub invocations: Vec<Invocation>,
    pub skipped_lines: u64,
    pub unpriced_models: BTreeSet<String>,
    pub record: Option<Appended>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Appended {
    pub path: PathBuf,
    pub key: String,
    /// False if the week had its record already.
    pub appended: bool,
}

pub fn usage(
    request: &UsageOptions,
    around: &WorkingFolder,
    environment: &Environment,
) -> Result<UsageReport> {
    let UsageOptions { paths, by, period, .. } = request;
    if let Some((since, until)) =
        period.since.zip(period.until).filter(|(since, until)| since > until)
    {
        return Err(Problem::input(format!("--since {since} is after --until {until}")).into());
    }
    // A record is committed, so it must not name what other projects use.
    let found = match request.append && paths.is_empty() {
        true => environment.transcripts.of_repository(&around.repository)?,
        false => around.transcripts(paths, environment)?,
    };
    let catalog = Catalog::load(&environment.data_folder)?;
    let catalog_as_of = catalog.as_of;
    let stale = catalog.staleness_warning(environment.today);
    let tariffs = Tariffs::new(catalog.models);
    let in_period = |events: Vec<TraceEvent>| events.into_iter().filter(|it| period.holds(it.ts));
    let survey = survey(&found.sessions, Detail::Calls, |session, transcript| {
        let project = if *by == By::Project { project_of(session) } else { String::new() };
        let firings = Firings::new(&CiRun::default(), session.path(), in_period(trace(transcript)));
        (Spending::of(transcript, &project, *by, period, &tariffs), firings)
    });
    if let Some(unread) = survey.warnings.first().filter(|_| request.append) {
        return Err(Problem::input(unread).help("nothing was recorded").into());
    }

    let mut spending = Spending::default();
    let mut runs = Vec::new();
    let mut skipped_lines = survey.skipped_lines;
    let mut from_ci = request.in_ci;
    for path in &found.traces {
        let file = file::read(path)?;
        skipped_lines += file.skipped;
        for (index, (run, events)) in file.runs.into_iter().enumerate() {
            from_ci |= run.run_id.is_some() && found.sessions.is_empty();
            if events.is_empty() || events.iter().any(|event| period.holds(event.ts)) {
                runs.push(Firings::new(&run, (path, index), in_period(events)));
            }
        }
    }
    for (its_spending, firings) in survey.digests {
        runs.extend((its_spending.sessions > 0).then_some(firings));
        spending.absorb(its_spending);
    }
    let (invocations, runs) = invocations::count(runs);
    let has_attempts = found.sessions.iter().any(Session::is_attempt);
    let notes = [
        unpriced_warning(&spending.unpriced_models),
        skipped_warning(skipped_lines),
        stale,
        cleanup_warning(&found, environment),
        has_attempts.then(|| "attempts are priced at the catalog's rates here; `loopgauge ledger --job JOB` has what the meter paid".into()),
    ];
    let mut usage = UsageReport {
        synthetic: has_attempts && is_the_demos(&found.sessions)?,
        totals: spending.totals,
        by: *by,
        rows: spending.rows(*by),
        sessions: spending.sessions,
        runs,
        window: window(period, &spending, &invocations),
        time_zone: period.zone.iana_name().map(String::from),
        priced_by: "catalog",
        catalog_as_of,
        expired_cache: spending.expired_cache,
        invocations,
        skipped_lines,
        unpriced_models: spending.unpriced_models,
        record: None,
        warnings: [around.warnings.clone(), found.warnings.clone(), survey.warnings].concat(),
    };
    usage.warnings.extend(notes.into_iter().flatten());
    if request.append {
        let scope = request.scope.as_deref().unwrap_or(if from_ci { "ci" } else { "local" });
        usage.record = Some(append(&usage, &found, scope, around, environment.today)?);
    }
    Ok(usage)
}

fn is_the_demos(sessions: &[Session]) -> Result<bool> {
    let attempts = sessions.iter().filter(|session| session.is_attempt());
    // An attempt's transcript is ROOT/.loopgauge/attempts/ID/transcript.json.
    let roots: BTreeSet<_> = attempts
        .filter_map(|attempt| {
            Some(attempt.path().canonicalize().ok()?.ancestors().nth(4)?.to_owned())
        })
        .collect();
    for root in roots {
        let Some(store) = Store::read_only(&StateFolder::in_project(&root))? else { continue };
        if store.jobs()?.last().map(|first| store.is_synthetic(&first.id)).transpose()?
            == Some(true)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn project_of(session: &Session) -> String {
    let repository = session.folder().map(|folder| Repository::around(folder).main);
    let unknown = if session.is_attempt() { "loopgauge attempts" } else { "unknown" };
    repository.map_or(unknown.into(), |main| main.to_string_lossy().into_owned())
}

fn window(period: &Period, spending: &Spending, invocations: &[Invocation]) -> DateRange {
    let seen = invocations.iter().flat_map(|it| [it.first_seen, it.last_seen]).flatten();
    let days =
        seen.map(|at| period.day(at)).chain(spending.days.into_iter().flat_map(<[Date; 2]>::from));
    DateRange { since: period.since.or(days.clone().min()), until: period.until.or(days.max()) }
}

fn cleanup_warning(found: &Found, environment: &Environment) -> Option<String> {
    found.sessions.iter().find(|session| session.is_claude_code())?;
    let days = environment.transcripts.cleanup_days().unwrap_or(USUAL_CLEANUP_DAYS);
    (days < LONG_CLEANUP_DAYS).then(|| {
        format!("Claude Code deletes transcripts after {days} days, so older use may be missing. Raise `cleanupPeriodDays` in its settings.json to keep them")
    })
}

fn append(
    usage: &UsageReport,
    found: &Found,
    scope: &str,
    around: &WorkingFolder,
    today: Date,
) -> Result<Appended> {
    let source = match (found.sessions.is_empty(), found.traces.is_empty()) {
        (false, true) => "transcripts",
        (true, false) => "traces",
        (false, false) => "transcripts+traces",
        (true, true) => "none",
    };
    let record = UsageRecord {
        week: iso_week(today),
        source: source.into(),
        scope: scope.into(),
        window: usage.window,
        runs: usage.runs,
        totals: usage.totals,
        invocations: usage.invocations.clone(),
    };
    let records = Records::of(&around.state, record::KIND);
    let key = record.key();
    Ok(Appended {
        appended: records.append_once(&key, &record)?,
        path: records.path().clone(),
        key,
    })
}
