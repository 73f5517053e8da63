//! The time that an attempt spends waiting for the provider or for money, which is not its own.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::account::lock;

/// Waits that overlap count once.
#[derive(Default)]
pub struct ExcusedTime(Mutex<Waits>);

#[derive(Default)]
struct Waits {
    ended: Duration,
    running: usize,
    since: Option<Instant>,
}

/// Time is excused until it is dropped.
pub struct Excuse<'a>(&'a ExcusedTime);

impl ExcusedTime {
    pub fn begin(&self) -> Excuse<'_> {
        let mut waits = lock(&self.0);
        waits.running += 1;
        waits.since.get_or_insert_with(Instant::now);
        Excuse(self)
    }

    pub fn total(&self) -> Duration {
        let waits = lock(&self.0);
        waits.ended + waits.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub fn add(&self, lost: Duration) {
        lock(&self.0).ended += lost;
    }
}

impl Drop for Excuse<'_> {
    fn drop(&mut self) {
        let mut waits = lock(&self.0.0);
        waits.running -= 1;
        let is_last = waits.running == 0;
        if let Some(since) = waits.since.take_if(|_| is_last) {
            waits.ended += since.elapsed();
        }
    }
}
