//! Times a trial's phases.

use std::time::Instant;

use jiff::Timestamp;

use crate::experiment::attempt::{Phase, Timing};

#[derive(Default)]
pub struct Stopwatch {
    pub timings: Vec<Timing>,
}

impl Stopwatch {
    pub async fn time<T>(&mut self, phase: Phase, work: impl Future<Output = T>) -> T {
        let (started_at, start) = (Timestamp::now(), Instant::now());
        let result = work.await;
        let duration_ms = start.elapsed().as_millis() as u64;
        tracing::info!(?phase, duration_ms, "phase ended");
        self.timings.push(Timing { phase, started_at, duration_ms });
        result
    }
}
