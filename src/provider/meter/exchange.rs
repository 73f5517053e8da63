//! One paid request: reserve, send, settle.
//!
//! It runs as a task of its own, so that an agent that hangs up doesn't stop the bill.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream;
use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use super::failure::{self, Meaning};
use super::pass_state::Tab;
use super::reservation::{Checked, Ticket};
use super::setup::Stop;
use super::upstream::{Incoming, Lost, Outgoing};
use crate::experiment::problem::Problem;
use crate::provider::wire::{self, Events, Format, Reply};

type Agent = oneshot::Sender<Response>;

/// How one reservation's worth of sending ended.
enum Sent<'a> {
    Answered(Incoming<'a>),
    /// Nothing is billed, and the agent gets this.
    Unbilled(Response),
    /// The provider may have had the request.
    Dropped(String),
}

pub async fn serve(tab: Arc<Tab>, format: Format, outgoing: Outgoing, mut agent: Agent) {
    let checked = match Checked::new(&tab, format, &outgoing.body) {
        Ok(checked) => checked,
        Err(why) => return answer(agent, refuse(&tab, StatusCode::BAD_REQUEST, &why)),
    };
    loop {
        let ticket = tokio::select! {
            biased;
            () = agent.closed() => return,
            () = tab.closed.cancelled() => Err(failure::stopped(&Stop::Cut)),
            stop = tab.stopped() => Err(failure::stopped(&stop)),
            ticket = checked.reserve() => ticket.map_err(|stop| match tab.closed.is_cancelled() {
                true => failure::stopped(&stop),
                false => failure::stopped(&tab.stop(stop)),
            }),
        };
        let ticket = match ticket {
            Ok(ticket) => ticket,
            Err(refusal) => return answer(agent, refusal),
        };
        let body = wire::amend(format, &checked.request, &outgoing.body, ticket.lowered);
        let sent = match body {
            Ok(body) if tab.account.record(&ticket.bill).await => {
                send(&checked, &outgoing, body, &mut agent).await
            }
            Ok(_) => Sent::Unbilled(failure::stopped(&tab.stop(Stop::Cut))),
            Err(error) => Sent::Unbilled(refuse(&tab, StatusCode::BAD_REQUEST, &error.to_string())),
        };
        match sent {
            Sent::Answered(incoming) if incoming.is_stream() => {
                return relay_stream(&checked, ticket, incoming, agent).await;
            }
            Sent::Answered(mut incoming) => match unless_abandoned(&tab, incoming.whole()).await {
                Ok(body) => {
                    let mut reader = wire::reader(format);
                    reader.read(&body);
                    ticket.settle(reader.finish(), None).await;
                    return answer(agent, incoming.passed_on(body));
                }
                Err(why) => ticket.settle(Reply::default(), Some(why)).await,
            },
            Sent::Unbilled(response) => {
                ticket.cancel().await;
                return answer(agent, response);
            }
            Sent::Dropped(why) => ticket.settle(Reply::default(), Some(why)).await,
        }
        // The agent has seen nothing of the reply that was lost, so it gets another.
        tab.closed.run_until_cancelled(sleep(tab.account.patience.first_backoff)).await;
    }
}

pub fn refuse(tab: &Tab, status: StatusCode, why: &str) -> Response {
    let message = format!("the meter refused a request: {why}");
    tab.note_error(Some(&message), false);
    let response = failure::error(status, &message);
    tab.warn(message);
    response
}

fn answer(agent: Agent, response: Response) {
    // An agent that has hung up needs no answer.
    agent.send(response).ok();
}

async fn unless_abandoned<T>(
    tab: &Tab,
    work: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    let done = tab.abandoned.run_until_cancelled(work).await;
    done.unwrap_or_else(|| Err("it was still on its way when the attempt ended".into()))
}

/// Sends the request, and again for as long as the provider fails without billing it.
async fn send<'a>(
    checked: &Checked<'a>,
    outgoing: &Outgoing,
    body: Bytes,
    agent: &mut Agent,
) -> Sent<'a> {
    let tab = checked.tab;
    let (account, patience) = (&tab.account, tab.account.patience);
    let (endpoint, mut retries) = (&account.setup.endpoint, 0);
    loop {
        let sending = async { Ok(outgoing.send(endpoint, body.clone(), patience.silence).await) };
        let (why, wait, reached) = match unless_abandoned(tab, sending).await {
            Err(why) | Ok(Err(Lost::Dropped(why))) => return Sent::Dropped(why),
            Ok(Err(Lost::Unreachable(why))) => {
                (format!("{} can't be reached: {why}", endpoint.address()), None, false)
            }
            Ok(Ok(incoming)) if incoming.status().is_success() => return Sent::Answered(incoming),
            Ok(Ok(mut incoming)) => match read_error(checked, &mut incoming).await {
                Ok(why) => (why, failure::retry_after(incoming.headers(), Timestamp::now()), true),
                Err(response) => return Sent::Unbilled(response),
            },
        };
        account.count_failure();
        tab.note_error(Some(&why), true);
        let backoff = patience.first_backoff * 2_u32.pow(retries);
        let wait = wait.unwrap_or(backoff.mul_f64(rand::random_range(0.75..1.0)));
        if retries == patience.retries || wait > patience.longest_retry_after {
            let outage = !reached || account.is_outage_after(checked.model);
            let help = "resume when the provider answers again";
            let stop = if outage { halt(tab, &why, help) } else { tab.stop(Stop::Fault(why)) };
            return Sent::Unbilled(failure::stopped(&stop));
        }
        retries += 1;
        tokio::select! {
            () = sleep(wait) => continue,
            () = agent.closed() => {}
            () = tab.closed.cancelled() => {}
            _ = tab.stopped() => {}
        }
        return Sent::Unbilled(failure::stopped(&Stop::Cut));
    }
}

/// The provider's words, if the request is worth sending again. Else what the agent gets.
async fn read_error(
    checked: &Checked<'_>,
    incoming: &mut Incoming<'_>,
) -> Result<String, Response> {
    let (tab, status) = (checked.tab, incoming.status());
    let body = unless_abandoned(tab, incoming.whole()).await.unwrap_or_default();
    let text = String::from_utf8_lossy(&body);
    let address = tab.account.setup.endpoint.address();
    let why = format!("{address} answered {}: {}", status.as_u16(), wire::error_message(&text));
    match failure::meaning(status, &text) {
        Meaning::Passing => return Ok(why),
        Meaning::Fatal(help) => return Err(failure::stopped(&halt(tab, &why, help))),
        // Claude Code would go on with an older model, under this arm's name.
        Meaning::NotServed if checked.is_own_model => {
            tab.stop(Stop::Fault(why.clone()));
        }
        Meaning::NotServed | Meaning::Rejected => {}
    }
    tab.note_error(Some(&why), false);
    Err(incoming.passed_on(body))
}

fn halt(tab: &Tab, why: &str, help: &str) -> Stop {
    tab.note_error(Some(why), false);
    tab.account.halt(Problem::failure(why).help(help));
    tab.stop(Stop::Cut)
}

/// Passes each event on as it comes. The last waits until the bill is settled, since the agent's
/// next request may follow it at once.
async fn relay_stream(
    checked: &Checked<'_>,
    ticket: Ticket<'_>,
    mut incoming: Incoming<'_>,
    agent: Agent,
) {
    // Unbounded, so that an agent that doesn't read can't hold up the usage.
    let (pipe, mut piped) = mpsc::unbounded_channel::<io::Result<Vec<u8>>>();
    let body = Body::from_stream(stream::poll_fn(move |context| piped.poll_recv(context)));
    answer(agent, incoming.passed_on(body));

    let endpoint = &checked.tab.account.setup.endpoint;
    let (mut reader, mut splitter) = (wire::reader(checked.format), Events::default());
    let mut ticket = Some(ticket);
    loop {
        let next = unless_abandoned(checked.tab, incoming.next()).await;
        let events = match &next {
            Ok(Some(bytes)) => splitter.push(bytes),
            Ok(None) => vec![splitter.rest()],
            Err(_) => Vec::new(),
        };
        for event in events {
            let complete =
                !event.data.is_empty() && reader.read(&endpoint.scrub_reply(&event.data));
            let unasked = checked.request.hides_usage && reader.saw_only_usage();
            if let Some(ticket) = ticket.take_if(|_| complete) {
                ticket.settle(reader.finish(), None).await;
            }
            if !unasked {
                pipe.send(Ok(endpoint.scrub_reply(&event.raw).into_owned())).ok();
            }
        }
        let broken = match next {
            Ok(Some(_)) => continue,
            Ok(None) => None,
            Err(why) => Some(why),
        };
        if let Some(ticket) = ticket {
            ticket.settle(reader.finish(), broken.clone()).await;
            broken.map(|why| pipe.send(Err(io::Error::other(why))));
        }
        return;
    }
}
