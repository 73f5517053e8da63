//! How often each skill, agent and tool fired, from transcripts and trace files alike.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::trace::events::{TraceEvent, TraceKind};
use super::trace::file::CiRun;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Invocation {
    pub kind: TraceKind,
    pub name: String,
    pub count: u64,
    /// The CI runs, or else sessions, in which it fired.
    pub runs: u64,
    pub workflows: BTreeSet<String>,
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
}

/// One run's events, with only what counting needs: a hash and a time for each.
#[derive(Debug, Default)]
pub struct Firings {
    run: u64,
    workflow: Option<String>,
    by_name: BTreeMap<(TraceKind, String), Vec<Firing>>,
}

type Firing = (u64, Option<Timestamp>);

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Firings {
    /// `source` tells it from other runs where CI gave no id.
    pub fn new(run: &CiRun, source: impl Hash, events: impl Iterator<Item = TraceEvent>) -> Self {
        let id = run.run_id.as_ref().map_or_else(|| hash(source), |id| hash((id, &run.workflow)));
        let mut firings = Self { run: id, workflow: run.workflow.clone(), ..Self::default() };
        for event in events {
            let identity = hash((&event.session, &event.id, event.ts, &event.name));
            firings.by_name.entry((event.kind, event.name)).or_default().push((identity, event.ts));
        }
        firings
    }
}

/// The invocations, commonest first within each kind, and the number of runs. An event that is in
/// several sources counts for the first, and a source that has only such events is no run.
pub fn count(sources: Vec<Firings>) -> (Vec<Invocation>, u64) {
    let (mut seen, mut runs) = (HashSet::new(), HashSet::new());
    let mut counted: BTreeMap<(TraceKind, String), (Invocation, HashSet<u64>)> = BTreeMap::new();
    for Firings { run, workflow, by_name } in sources {
        runs.extend(by_name.is_empty().then_some(run));
        for ((kind, name), mut firings) in by_name {
            firings.retain(|(identity, _)| !seen.contains(identity));
            seen.extend(firings.iter().map(|(identity, _)| *identity));
            if firings.is_empty() {
                continue;
            }
            let (it, its_runs) = counted.entry((kind, name.clone())).or_insert_with(|| {
                let workflows = BTreeSet::new();
                let none = Invocation {
                    kind,
                    name,
                    count: 0,
                    runs: 0,
                    workflows,
                    first_seen: None,
                    last_seen: None,
                };
                (none, HashSet::new())
            });
            let times = || firings.iter().filter_map(|(_, at)| *at);
            it.count += firings.len() as u64;
            it.runs += u64::from(its_runs.insert(run));
            it.workflows.extend(workflow.clone());
            it.first_seen = times().chain(it.first_seen).min();
            it.last_seen = times().chain(it.last_seen).max();
            runs.insert(run);
        }
    }
    let mut invocations: Vec<_> = counted.into_values().map(|(invocation, _)| invocation).collect();
    invocations.sort_by_key(|it| (it.kind, std::cmp::Reverse(it.count)));
    (invocations, runs.len() as u64)
}
