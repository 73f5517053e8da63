//! The money's side of one request: what may be sent, what is held for it, and what it came to.

use axum::http::StatusCode;
use jiff::Timestamp;

use super::account::lock;
use super::bound::{self, Bound};
use super::failure::{self, Meaning};
use super::pass_state::PassState;
use super::setup::Stop;
use crate::experiment::bill::{Bill, Purpose, Usage};
use crate::experiment::id::random_id;
use crate::experiment::money::Usd;
use crate::experiment::problem::Problem;
use crate::provider::catalog::Model;
use crate::provider::prices::REGIONAL;
use crate::provider::wire::{self, Reply, Request, WireFormat};
use crate::transcript::neutral::Call;

/// A request that may be sent, if the money allows.
pub struct CheckedRequest<'a> {
    pub pass: &'a PassState,
    pub format: WireFormat,
    pub request: Request,
    pub model: &'a Model,
    pub is_own_model: bool,
    /// The most tokens that its prompt can be.
    prompt: u64,
}

/// Money that is held for one request until this is dropped. Without `settle` or `cancel`, all of it
/// then counts as spent, as it does in the stored bill.
pub struct Reservation<'a> {
    checked: &'a CheckedRequest<'a>,
    pub bill: Bill,
    /// The output limit that it pays for, if that is less than was asked for.
    pub lowered: Option<u64>,
}

impl<'a> CheckedRequest<'a> {
    /// The error says why it is refused.
    pub fn new(pass: &'a PassState, format: WireFormat, body: &[u8]) -> Result<Self, String> {
        let setup = &pass.account.setup;
        let mut request = wire::read_request(format, body)?;
        let permitted = pass.account.permit(&request.model, &pass.admission.model);
        let model = permitted.map_err(|error| error.to_string())?;
        if let Some(tool) = request.hosted_tools.keys().find(|_| !setup.network_access) {
            return Err(format!("the hosted tool {tool} needs optimization.networkAccess"));
        }
        request.modifiers.extend(setup.endpoint.is_regional().then(|| REGIONAL.to_owned()));
        let growths = lock(&pass.notes).conversations.growths(&request);
        let prompts = growths.into_iter().map(|growth| bound::prompt_tokens(model, growth));
        let prompt = prompts.min().unwrap_or(model.context_window);
        let is_own_model = pass.model.id == model.id;
        let checked = Self { pass, format, request, model, is_own_model, prompt };
        checked.bound()?;
        Ok(checked)
    }

    fn bound(&self) -> Result<Bound<'_>, String> {
        Bound::new(self.model, &self.request, self.prompt, &lock(&self.pass.account.surprises))
    }

    /// Waits for the cap and the budget. Nothing is held if it is dropped while it waits.
    pub async fn reserve(&self) -> Result<Reservation<'_>, Stop> {
        let PassState { account, admission, turn, .. } = self.pass;
        let _turn = turn.lock().await;
        if self.pass.closed.is_cancelled() {
            return Err(Stop::Cut);
        }
        if !self.pass.is_under_cap().await {
            return Err(Stop::Cap);
        }
        let bound = self.bound().map_err(Stop::Fault)?;
        let held = account.hold(bound.worst_case, |free| bound.within(free)).await;
        let (reserved, lowered) = held.ok_or(Stop::Cut)?;
        let on_the_side = admission.purpose == Purpose::Agent && !self.is_own_model;
        let bill = Bill {
            id: random_id(),
            account: account.setup.account.clone(),
            attempt: admission.attempt.clone(),
            purpose: if on_the_side { Purpose::Side } else { admission.purpose },
            model: self.request.model.clone(),
            effort: self.request.effort.clone(),
            sent_at: Timestamp::now(),
            reserved,
            settled: None,
            usage: None,
        };
        self.pass.hold(bill.reserved);
        tracing::debug!(model = self.model.id, worst_case = %bill.reserved, "request reserved");
        Ok(Reservation { checked: self, bill, lowered })
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let settled = self.bill.settled.is_some();
        tracing::debug!(cost = %self.bill.spend(), settled, "request ended");
        self.checked.pass.release(self.bill.clone());
    }
}

impl Reservation<'_> {
    /// For a request that was not billed.
    pub async fn cancel(mut self) {
        self.bill.settled = Some(Usd::ZERO);
        self.checked.pass.account.record(&self.bill).await;
    }

    /// Replaces the reservation with the reply's usage. Without usage, the reservation stays.
    pub async fn settle(mut self, mut reply: Reply, broken: Option<String>) {
        let CheckedRequest { pass, request, is_own_model, .. } = self.checked;
        // No request is free of tokens: a gateway that says so has lost the counts.
        let usage = reply.usage.take().filter(|usage| usage.tokens.total() > 0);
        match usage {
            Some(usage) => self.price(usage, &reply),
            None if reply.error.is_some() && !reply.begun => self.bill.settled = Some(Usd::ZERO),
            None => {}
        }
        self.note_outcome(&reply, broken);
        if reply.truncated && self.lowered.is_some() {
            pass.stop(Stop::Cut);
        }
        let took = Timestamp::now().duration_since(self.bill.sent_at);
        let call = Call {
            id: reply.id,
            bill: Some(self.bill.id.clone()),
            model: request.model.clone(),
            effort: request.effort.clone(),
            usage: self.bill.usage.clone(),
            duration_ms: took.as_millis().try_into().ok(),
            truncated: reply.truncated,
            output: reply.output,
            ..Call::default()
        };
        lock(&pass.notes).conversations.add(request, *is_own_model, self.bill.sent_at, call);
        pass.account.record(&self.bill).await;
    }

    fn price(&mut self, mut usage: Usage, reply: &Reply) {
        let CheckedRequest { pass, request, model, prompt, .. } = self.checked;
        for asked in &request.modifiers {
            let holds = asked == REGIONAL || !reply.states_modifiers;
            if holds && !usage.modifiers.contains(asked) {
                usage.modifiers.push(asked.clone());
            }
        }
        self.bill.settled = model.current_prices().cost(&usage);
        match self.bill.settled {
            Some(cost) if cost > self.bill.reserved => pass.warn(format!(
                "a request to {} cost more than its worst case: the endpoint adds to requests, or \
                 ignores their limits, and so can pass the budget",
                request.model
            )),
            Some(_) => {}
            None => {
                let used: Vec<&str> =
                    usage.modifiers.iter().chain(usage.server_tools.keys()).map(|s| &**s).collect();
                let why = format!("{} has no price for {}", request.model, used.join(" with "));
                let help = "run `loopgauge catalog update`, or turn that off for this key";
                pass.account.halt(Problem::failure(why).help(help));
            }
        }
        let mut surprises = lock(&pass.account.surprises);
        if request.hosted_tools.is_empty() && request.samples == 1 {
            let excess = usage.tokens.prompt().saturating_sub(*prompt);
            surprises.prompt_tokens = surprises.prompt_tokens.max(excess.saturating_mul(2));
        }
        let unasked = usage.modifiers.iter().filter(|used| !request.modifiers.contains(used));
        surprises.modifiers.extend(unasked.cloned());
        surprises.long_cache |= usage.cache_write_1h > 0 && !request.long_cache;
        self.bill.usage = Some(usage);
    }

    fn note_outcome(&self, reply: &Reply, broken: Option<String>) {
        let pass = self.checked.pass;
        let endpoint = &pass.account.setup.endpoint;
        let why = match (&reply.error, broken) {
            (Some(error), _) => wire::error_message(&endpoint.scrub(error)),
            _ if self.bill.usage.is_some() => {
                pass.account.count_success();
                return pass.note_error(None, false);
            }
            (None, broken) => broken.unwrap_or("it ended without its usage".into()),
        };
        let why = format!("a reply from {} failed: {why}", endpoint.address());
        let error = reply.error.as_deref().unwrap_or_default();
        let requests_fault = ["invalid_", "context_length"].iter().any(|kind| error.contains(kind));
        let providers_fault = !requests_fault && !pass.abandoned.is_cancelled();
        pass.note_error(Some(&why), providers_fault);
        if let Meaning::Fatal(help) = failure::meaning(StatusCode::OK, error) {
            pass.account.halt(Problem::failure(why).help(help));
        } else if providers_fault {
            pass.account.count_failure();
            if pass.account.is_outage_after(self.checked.model) {
                let help = "resume when the provider's replies come whole, with their usage";
                pass.account.halt(Problem::failure(why).help(help));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::experiment::arm::Provider;
    use crate::provider::catalog::Catalog;
    use crate::provider::endpoint::Endpoint;
    use crate::provider::meter::{Admission, Meter, MeterSetup, NoBillStore};
    use crate::provider::price_book::PriceBook;

    #[tokio::test]
    async fn a_dropped_reservation_counts_as_spent_and_holds_nothing_up() -> anyhow::Result<()> {
        let model = "claude-opus-4-8".to_owned();
        let setup = MeterSetup {
            endpoint: Endpoint::without_key(Provider::Anthropic, &|_: &str| None)?,
            prices: PriceBook::new(&Catalog::built_in(), Provider::Anthropic, &Default::default())?,
            bill_store: Arc::new(NoBillStore),
            account: "job".into(),
            budget: Usd::nearest(10.0),
            spent: Usd::ZERO,
            teacher: model.clone(),
            allowed_models: Vec::new(),
            network_access: false,
        };
        let meter = Meter::start(setup).await?;
        let body = format!(r#"{{"model": "{model}", "max_tokens": 9, "messages": []}}"#);
        let purpose = Purpose::Agent;
        let pass =
            meter.admit(Admission { attempt: None, purpose, model, effort: None, cap: None })?;
        let checked = CheckedRequest::new(&pass.state, WireFormat::Messages, body.as_bytes());
        let held = checked.unwrap().reserve().await.unwrap().bill.reserved;
        let status = meter.readings().borrow().clone();
        assert!(held > Usd::ZERO);
        assert_eq!((status.spent, status.reserved), (held, Usd::ZERO));
        assert_eq!(pass.close().await.bills[0].settled, None);
        Ok(())
    }
}
