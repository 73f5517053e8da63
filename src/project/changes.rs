//! Tells cheaply whether anything that is stored has changed.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use super::lock::Lock;
use super::state::StateFolder;

fn files(state: &StateFolder, folder: &str) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(state.path().join(folder)).into_iter().flatten().flatten().map(|it| it.path())
}

pub fn live_jobs(state: &StateFolder) -> usize {
    files(state, "locks").filter(|lock| Lock::is_held(lock)).count()
}

/// Differs once the database or a record has been written, or a job has started or died.
pub fn stamp(state: &StateFolder) -> u64 {
    let mut hasher = DefaultHasher::new();
    let database = [state.database(), state.database().with_extension("db-wal")];
    let found = database.into_iter().chain(files(state, "records")).flat_map(fs::metadata);
    // Even a reader makes an empty journal.
    for file in found.filter(|file| file.len() > 0) {
        (file.len(), file.modified().ok()).hash(&mut hasher);
    }
    live_jobs(state).hash(&mut hasher);
    hasher.finish()
}
