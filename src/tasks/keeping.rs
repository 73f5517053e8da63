//! Adds mined tasks to those that a project has, each change once.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::change::part;
use super::mine::Rejected;
use super::tasks_file::{self, Changes};
use crate::project::open::Project;
use crate::project::samples::Sample;
use crate::project::store::connection::Store;
use crate::system::git::Checkout;

/// Marks the commits and changes that `tasks.yaml` has had, so that a deleted task stays deleted.
const OFFERED: &str = "offered-task/1";

#[derive(Default)]
pub struct Kept {
    /// Each as it was mined, and as the project has it.
    pub tasks: Vec<(Sample, Sample)>,
    pub added: usize,
    pub rejected: Vec<Rejected>,
}

pub fn keep(
    project: &Project,
    store: &Store,
    checkout: &Checkout,
    found: Vec<Sample>,
) -> Result<Kept> {
    let path = project.state.mined_tasks();
    let existing = project.samples()?;
    let known = KnownTasks::new(&existing, checkout);
    let ids: HashSet<&str> = existing.iter().map(|sample| sample.id.as_str()).collect();
    let mut changes = Changes::default();
    let mut kept = Kept::default();
    let mut seen = HashSet::new();
    for sample in found {
        let commit = sample.reference.clone().unwrap_or_default();
        let change = sample.change.clone().unwrap_or_default();
        let mut reject =
            |reason| kept.rejected.push(Rejected { commit: commit.clone(), reason, detail: None });
        let was_offered =
            |key: &str| Ok::<_, anyhow::Error>(store.document::<bool>(OFFERED, key)?.is_some());
        if !seen.insert(change.clone()) {
            reject("the same change again");
        } else if let Some(theirs) = known.find(&sample) {
            let mut now = theirs.clone();
            if theirs.reference != sample.reference && theirs.is_stale(checkout) {
                changes.moved.push((theirs.clone(), sample.clone()));
                now.base.clone_from(&sample.base);
                now.reference.clone_from(&sample.reference);
            }
            kept.tasks.push((sample, now));
        } else if ids.contains(sample.id.as_str())
            || path.exists() && (was_offered(&commit)? || was_offered(&change)?)
        {
            reject("removed from tasks.yaml");
        } else {
            kept.tasks.push((sample.clone(), sample.clone()));
            changes.added.push(sample);
        }
    }
    if !changes.added.is_empty() || !changes.moved.is_empty() {
        tasks_file::update(&path, &changes)?;
    }
    for (mined, _) in &kept.tasks {
        let mut keys = mined.reference.iter().chain(&mined.change);
        keys.try_for_each(|key| store.put_document(OFFERED, key, &true))?;
    }
    Ok(Kept { added: changes.added.len(), ..kept })
}

/// A project's tasks, by their reference, by their change, or else by the words of their id.
struct KnownTasks<'a>(HashMap<String, &'a Sample>);

impl<'a> KnownTasks<'a> {
    fn new(samples: &'a [Sample], checkout: &Checkout) -> Self {
        let keys = |sample: &'a Sample| {
            let Some(name) = &sample.reference else { return Vec::new() };
            let commit = if name.len() >= 40 { Ok(name.clone()) } else { checkout.commit(name) };
            // An earlier release wrote no `change`, and the commit may be gone since.
            let change =
                sample.change.clone().or_else(|| match part(checkout, &sample.base_name(), name) {
                    Ok(parted) => parted.ok().map(|parted| parted.fingerprint()),
                    Err(_) => words_of(&sample.id),
                });
            commit.into_iter().chain(change).map(|key| (key, sample)).collect()
        };
        Self(samples.iter().flat_map(keys).collect())
    }

    fn find(&self, mined: &Sample) -> Option<&'a Sample> {
        let keys = [mined.reference.clone(), mined.change.clone(), words_of(&mined.id)];
        keys.into_iter().flatten().find_map(|key| self.0.get(&key).copied())
    }
}

/// A mined id without its hash.
fn words_of(id: &str) -> Option<String> {
    id.rsplit_once('-').map(|(words, _)| format!("{words}-"))
}
