//! Keeps checks that share this machine's ports from failing each other.
//!
//! Most projects' checks can run side by side, so they do. One that fails beside others runs again
//! alone, and once that has made a difference, all of them take turns.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock};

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

/// The checks that run on this machine.
#[derive(Default)]
struct Machine {
    turn: RwLock<()>,
    started: AtomicUsize,
    ended: AtomicUsize,
}

#[derive(Default)]
pub struct Turns {
    share_ports: bool,
    machine: Arc<Machine>,
    needless_reruns: AtomicUsize,
    have_clashed: AtomicBool,
}

impl Turns {
    pub fn new(share_ports: bool) -> Self {
        Self { share_ports, ..Self::default() }
    }

    /// The projects of one job may well want the same port.
    pub fn take_with_other_projects(&mut self) {
        static MACHINE: LazyLock<Arc<Machine>> = LazyLock::new(Arc::default);
        self.machine = MACHINE.clone();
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
        let _alone = self.machine.turn.write().await;
        let result = checks().await;
        if failures(&result) < failures_in_company {
            self.have_clashed.store(true, SeqCst);
        } else {
            self.needless_reruns.fetch_add(1, SeqCst);
        }
        result
    }

    async fn side_by_side<T>(&self, checks: impl Future<Output = T>) -> (T, bool) {
        let _shared = self.machine.turn.read().await;
        let ended_before = self.machine.ended.load(SeqCst);
        self.machine.started.fetch_add(1, SeqCst);
        let result = checks.await;
        let had_company = self.machine.started.load(SeqCst) > ended_before + 1;
        self.machine.ended.fetch_add(1, SeqCst);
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

#[cfg(test)]
mod tests {
    use super::*;

    impl Checked for bool {
        fn failures(&self) -> usize {
            usize::from(!self)
        }

        fn output(&self) -> &str {
            ""
        }
    }

    #[tokio::test]
    async fn checks_of_two_projects_that_want_one_port_both_pass() {
        let port = tokio::sync::Mutex::new(());
        let check = async || {
            let bound = port.try_lock();
            tokio::task::yield_now().await;
            Ok(bound.is_ok())
        };
        let mut projects = [Turns::new(true), Turns::new(true)];
        projects.iter_mut().for_each(Turns::take_with_other_projects);
        let passed =
            tokio::try_join!(projects[0].undisturbed(check), projects[1].undisturbed(check));
        assert_eq!(passed.unwrap(), (true, true));
    }
}
