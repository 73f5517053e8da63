//! Every figure that `intent` reports.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::requests::UserRequest;
use super::track::RequestStatus;
use super::work::WorkDone;
use crate::experiment::money::Usd;

/// A rate with nothing to divide by is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    pub requests: usize,
    pub completed: usize,
    /// Of the completed ones, those that the user called done.
    pub accepted: usize,
    pub open: usize,
    pub abandoned: usize,
    pub cancelled: usize,
    /// The completed ones that needed no correction.
    pub first_try: usize,
    pub first_try_rate: Option<f64>,
    /// Of the completed requests' tool calls, the share of those that needed a correction.
    pub rework_tool_share: Option<f64>,
    pub rework_time_share: Option<f64>,
    pub rework_cost_share: Option<f64>,
    /// What all the requests cost, over the completed ones.
    pub cost_per_completed_usd: Option<Usd>,
    #[serde(flatten)]
    pub work: WorkDone,
}

#[derive(Clone, Debug, Serialize)]
pub struct StatsRow {
    pub key: String,
    #[serde(flatten)]
    pub stats: Stats,
}

impl Stats {
    pub fn of(requests: &[&UserRequest]) -> Self {
        let with = |status: RequestStatus| requests.iter().filter(move |it| it.status == status);
        let completed = with(RequestStatus::Completed).count();
        let first_try = with(RequestStatus::Completed).filter(|it| it.corrections == 0).count();
        let work: WorkDone = requests.iter().map(|it| it.work).sum();
        let done: WorkDone = with(RequestStatus::Completed).map(|it| it.work).sum();
        let redone: WorkDone =
            with(RequestStatus::Completed).filter(|it| it.corrections > 0).map(|it| it.work).sum();
        let share = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        Self {
            requests: requests.len(),
            completed,
            accepted: requests.iter().filter(|it| it.accepted).count(),
            open: with(RequestStatus::Open).count(),
            abandoned: with(RequestStatus::Abandoned).count(),
            cancelled: with(RequestStatus::Cancelled).count(),
            first_try,
            first_try_rate: share(first_try as f64, completed as f64),
            rework_tool_share: share(redone.tool_calls as f64, done.tool_calls as f64),
            rework_time_share: share(redone.active_ms as f64, done.active_ms as f64),
            rework_cost_share: share(redone.priced.dollars(), done.priced.dollars()),
            cost_per_completed_usd: (work.cost())
                .and_then(|cost| share(cost.dollars(), completed as f64))
                .map(Usd::nearest),
            work,
        }
    }
}

/// In the order of their keys.
pub fn rows(
    requests: &[UserRequest],
    key: impl Fn(&UserRequest) -> Option<String>,
) -> Vec<StatsRow> {
    let mut groups: BTreeMap<String, Vec<&UserRequest>> = BTreeMap::new();
    for request in requests {
        groups.entry(key(request).unwrap_or_else(|| "unknown".into())).or_default().push(request);
    }
    groups.into_iter().map(|(key, group)| StatsRow { key, stats: Stats::of(&group) }).collect()
}

/// For each of the times, which are in order: the requests opened since the one before it, and
/// those opened until the one after it.
pub fn around<'a>(
    requests: &[&'a UserRequest],
    times: &[Timestamp],
) -> Vec<[Vec<&'a UserRequest>; 2]> {
    let mut spans = vec![Vec::new(); times.len() + 1];
    for request in requests {
        if let Some(opened) = request.opened_at {
            spans[times.partition_point(|time| *time <= opened)].push(*request);
        }
    }
    spans.windows(2).map(|pair| [pair[0].clone(), pair[1].clone()]).collect()
}
