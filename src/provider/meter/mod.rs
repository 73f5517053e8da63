//! The loopback proxy that every model request passes.
//!
//! `routes` takes an agent's request, `reservation` checks it and holds its worst case (`bound`)
//! against the pass's cap (`pass_state`) and the budget (`account`), `exchange` sends it
//! (`upstream`) and settles, and `conversation` keeps what was said.

mod account;
mod bound;
mod conversation;
mod exchange;
mod failure;
mod lease;
mod pass_state;
mod reservation;
mod routes;
mod setup;
mod upstream;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::experiment::arm::Provider;
use crate::experiment::attempt::{Attempt, Ending};
use crate::experiment::money::Usd;
use crate::experiment::problem::Problem;
use crate::provider::catalog::Model;
use crate::system::relay::RELAY;
use account::{Account, lock};
pub use lease::{Lease, lease_for};
use pass_state::PassState;
use routes::Passes;
pub use setup::{
    AccountStatus, Admission, BillStore, MeterSetup, NoBillStore, Receipt, RetryPolicy, Stop,
};

/// Stops serving when dropped.
pub struct Meter {
    account: Arc<Account>,
    passes: Passes,
    port: u16,
    dropped: CancellationToken,
}

impl Meter {
    pub async fn start(setup: MeterSetup) -> Result<Self> {
        Self::start_with(setup, RetryPolicy::default()).await
    }

    pub async fn start_with(setup: MeterSetup, retry_policy: RetryPolicy) -> Result<Self> {
        setup.prices.model(&setup.teacher)?;
        let listener = RELAY.spawn(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).await?;
        let listener = listener.context("the meter can't listen on 127.0.0.1")?;
        let port = listener.local_addr()?.port();
        // Else each small event of a stream would wait for the last to be acknowledged.
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let (passes, dropped) = (Passes::default(), CancellationToken::new());
        let router = Router::new().fallback(routes::handle).with_state(passes.clone());
        let server = axum::serve(listener, router);
        RELAY.spawn(server.with_graceful_shutdown(dropped.clone().cancelled_owned()).into_future());
        Ok(Self { account: Arc::new(Account::new(setup, retry_policy)), passes, port, dropped })
    }

    /// Fails for a model that has no price.
    pub fn admit(&self, admission: Admission) -> Result<Pass> {
        let model = self.account.setup.prices.model(&admission.model)?.clone();
        let key = format!("loopgauge-pass-{}", hex::encode(rand::random::<[u8; 16]>()));
        let version = match self.account.setup.endpoint.provider() {
            Provider::Anthropic => "",
            Provider::OpenAi => "/v1",
        };
        let state = Arc::new(PassState::new(self.account.clone(), admission, model, &self.dropped));
        lock(&self.passes).insert(key.clone(), state.clone());
        let base_url = format!("http://127.0.0.1:{}{version}", self.port);
        Ok(Pass { state, passes: self.passes.clone(), key, base_url, port: self.port })
    }

    /// Waits until `wanted` is free. With nothing left to wait for, it takes what is.
    pub async fn lease(&self, wanted: Usd) -> Option<Lease> {
        let take = |free: Usd| (free > Usd::ZERO).then(|| (free.min(wanted), ()));
        let (amount, ()) = self.account.hold(wanted, take).await?;
        Some(Lease::new(self.account.clone(), amount))
    }

    /// For a lease of an earlier meter's, which this one started out counting as spent.
    pub fn take_up_lease(&self, amount: Usd) -> Lease {
        self.account.reading.send_modify(|now| {
            (now.spent, now.reserved) = (now.spent - amount, now.reserved + amount);
        });
        Lease::new(self.account.clone(), amount)
    }

    /// Takes in how a leased attempt fared with the provider. Its own meter saw too little to
    /// tell an outage.
    pub fn note_remote_attempt(&self, attempt: &Attempt, provider_failures: u64) {
        let account = &self.account;
        account.reading.send_modify(|now| now.provider_failures += provider_failures);
        match (&attempt.ending, account.setup.prices.model(&attempt.arm.model)) {
            (Ending::Fault(why), Ok(model))
                if provider_failures > 0 && account.is_outage_after(model) =>
            {
                account.halt(Problem::failure(why).help("resume when the provider is back"));
            }
            (ending, _) if ending.is_evidence() => account.count_success(),
            _ => {}
        }
    }

    /// Nothing more is sent or leased.
    pub fn halt(&self, problem: Problem) {
        self.account.halt(problem);
    }

    pub fn readings(&self) -> watch::Receiver<AccountStatus> {
        self.account.reading.subscribe()
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.dropped.cancel();
    }
}

/// One attempt's right to spend.
pub struct Pass {
    state: Arc<PassState>,
    passes: Passes,
    key: String,
    base_url: String,
    port: u16,
}

impl Pass {
    /// The value for `ANTHROPIC_BASE_URL` or `OPENAI_BASE_URL`.
    pub fn base_url(&self) -> &str {
        &self.base_url
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// The model that it was admitted for.
    pub fn model(&self) -> &Model {
        &self.state.model
    }

    /// Resolves when the agent has to be ended.
    pub async fn stopped(&self) -> Stop {
        self.state.stopped().await
    }

    /// Refuses further requests, and waits for those in flight to settle.
    pub async fn close(self) -> Receipt {
        let timeout = self.state.account.retry_policy.closing;
        self.close_within(timeout).await
    }

    /// A request whose usage has not come by then stays unsettled.
    pub async fn close_within(self, timeout: Duration) -> Receipt {
        self.state.closed.cancel();
        // A request that is past its checks takes its reservation before it gives up its turn.
        drop(self.state.turn.lock().await);
        let mut standing = self.state.standing.subscribe();
        let mut settled = async || drop(standing.wait_for(|now| now.in_flight == 0).await);
        tokio::time::timeout(timeout, settled()).await.ok();
        self.state.abandoned.cancel();
        settled().await;
        self.state.receipt()
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        self.state.closed.cancel();
        lock(&self.passes).remove(&self.key);
    }
}
