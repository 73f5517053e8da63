//! Keeps checks that share this machine's ports from failing each other.
//!
//! Most projects' checks can run side by side, so they do. One that fails beside others runs again
//! alone, and once that has made a difference, all of them take turns.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use anyhow::Result;
use tokio::sync::RwLock;

/// After so many failures that were the same alone, only one that speaks of a port is doubted.
const DOUBTS: usize = 8;
const PORT_IS_TAKEN: [&str; 4] = ["already in use", "EADDRINUSE", "AddrInUse", "BindException"];

/// What some checks came to.
pub trait Checked {
    fn failures(&self) -> usize;
    fn output(&self) -> &str;
}

#[derive(Default)]
pub struct Turns {
    share_ports: bool,
    machine: RwLock<()>,
    started: AtomicUsize,
    ended: AtomicUsize,
    needless_reruns: AtomicUsize,
    have_clashed: AtomicBool,
}

impl Turns {
    pub fn new(share_ports: bool) -> Self {
        Self { share_ports, ..Self::default() }
    }

    pub async fn undisturbed<T: Checked, F: Future<Output = Result<T>>>(
        &self,
        checks: impl Fn() -> F,
    ) -> Result<T> {
        if !self.share_ports {
            return checks().await;
        }
        let mut failures_in_company = 0;
        if !self.have_clashed.load(SeqCst) {
            let (result, had_company) = self.side_by_side(checks()).await;
            if !had_company || !self.is_in_doubt(&result) {
                return result;
            }
            failures_in_company = failures(&result);
        }
        let _alone = self.machine.write().await;
        let result = checks().await;
        if failures(&result) < failures_in_company {
            self.have_clashed.store(true, SeqCst);
        } else {
            self.needless_reruns.fetch_add(1, SeqCst);
        }
        result
    }

    async fn side_by_side<T>(&self, checks: impl Future<Output = T>) -> (T, bool) {
        let _shared = self.machine.read().await;
        let ended_before = self.ended.load(SeqCst);
        self.started.fetch_add(1, SeqCst);
        let result = checks.await;
        let had_company = self.started.load(SeqCst) > ended_before + 1;
        self.ended.fetch_add(1, SeqCst);
        (result, had_company)
    }

    fn is_in_doubt(&self, result: &Result<impl Checked>) -> bool {
        let speaks_of_a_port = |text: &str| PORT_IS_TAKEN.iter().any(|words| text.contains(words));
        let is_named = match result {
            Ok(checked) => speaks_of_a_port(checked.output()),
            Err(error) => speaks_of_a_port(&error.to_string()),
        };
        let may_clash =
            self.have_clashed.load(SeqCst) || self.needless_reruns.load(SeqCst) < DOUBTS;
        failures(result) > 0 && (is_named || may_clash)
    }
}

fn failures(result: &Result<impl Checked>) -> usize {
    result.as_ref().map_or(usize::MAX, Checked::failures)
}
