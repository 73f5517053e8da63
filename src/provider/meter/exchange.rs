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
use super::pass_state::PassState;
use super::reservation::{CheckedRequest, Reservation};
use super::setup::Stop;
use super::upstream::{Incoming, NoReply, Outgoing};
use crate::experiment::problem::Problem;
use crate::experiment::text::lossy;
use crate::provider::wire::{self, Reply, StreamSplitter, WireFormat};

type Agent = oneshot::Sender<Response>;

/// How one reservation's worth of sending ended.
enum Sent<'a> {
    Answered(Incoming<'a>),
    /// Nothing is billed, and the agent gets this.
    Unbilled(Response),
    /// The provider may have had the request.
    Dropped(String),
}

pub async fn serve(pass: Arc<PassState>, format: WireFormat, outgoing: Outgoing, mut agent: Agent) {
    let checked = match CheckedRequest::new(&pass, format, &outgoing.body) {
        Ok(checked) => checked,
        Err(why) => return answer(agent, refuse(&pass, StatusCode::BAD_REQUEST, &why)),
    };
    loop {
        let reservation = tokio::select! {
            biased;
            () = agent.closed() => return,
            () = pass.closed.cancelled() => Err(failure::stopped(&Stop::Cut)),
            stop = pass.stopped() => Err(failure::stopped(&stop)),
            reservation = checked.reserve() => reservation.map_err(|stop| match pass.closed.is_cancelled() {
                true => failure::stopped(&stop),
                false => failure::stopped(&pass.stop(stop)),
            }),
        };
        let reservation = match reservation {
            Ok(reservation) => reservation,
            Err(refusal) => return answer(agent, refusal),
        };
        let body = wire::amend(format, &checked.request, &outgoing.body, reservation.lowered);
        let sent = match body {
            Ok(body) if pass.account.record(&reservation.bill).await => {
                send(&checked, &outgoing, body, &mut agent).await
            }
            Ok(_) => Sent::Unbilled(failure::stopped(&pass.stop(Stop::Cut))),
            Err(error) => {
                Sent::Unbilled(refuse(&pass, StatusCode::BAD_REQUEST, &error.to_string()))
            }
        };
        match sent {
            Sent::Answered(incoming) if incoming.is_stream() => {
                return relay_stream(&checked, reservation, incoming, agent).await;
            }
            Sent::Answered(mut incoming) => match unless_abandoned(&pass, incoming.whole()).await {
                Ok(body) => {
                    let mut reader = wire::reader(format);
                    reader.read(&body);
                    reservation.settle(reader.finish(), None).await;
                    return answer(agent, incoming.passed_on(body));
                }
                Err(why) => reservation.settle(Reply::default(), Some(why)).await,
            },
            Sent::Unbilled(response) => {
                reservation.cancel().await;
                return answer(agent, response);
            }
            Sent::Dropped(why) => reservation.settle(Reply::default(), Some(why)).await,
        }
        // The agent has seen nothing of the reply that was lost, so it gets another.
        pass.closed.run_until_cancelled(sleep(pass.account.retry_policy.first_backoff)).await;
    }
}

pub fn refuse(pass: &PassState, status: StatusCode, why: &str) -> Response {
    let message = format!("the meter refused a request: {why}");
    pass.note_error(Some(&message), false);
    let response = failure::error(status, &message);
    pass.warn(message);
    response
}

fn answer(agent: Agent, response: Response) {
    // An agent that has hung up needs no answer.
    agent.send(response).ok();
}

async fn unless_abandoned<T>(
    pass: &PassState,
    work: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    let done = pass.abandoned.run_until_cancelled(work).await;
    done.unwrap_or_else(|| Err("it was still on its way when the attempt ended".into()))
}

/// Sends the request, and again for as long as the provider fails without billing it.
async fn send<'a>(
    checked: &CheckedRequest<'a>,
    outgoing: &Outgoing,
    body: Bytes,
    agent: &mut Agent,
) -> Sent<'a> {
    let pass = checked.pass;
    let account = &pass.account;
    let retry_policy = pass.account.retry_policy;
    let endpoint = &account.setup.endpoint;
    let mut retries = 0;
    loop {
        let sending =
            async { Ok(outgoing.send(endpoint, body.clone(), retry_policy.silence).await) };
        let (why, wait, reached) = match unless_abandoned(pass, sending).await {
            Err(why) | Ok(Err(NoReply::Dropped(why))) => return Sent::Dropped(why),
            Ok(Err(NoReply::Unreachable(why))) => {
                (format!("{} can't be reached: {why}", endpoint.address()), None, false)
            }
            Ok(Ok(incoming)) if incoming.status().is_success() => return Sent::Answered(incoming),
            Ok(Ok(mut incoming)) => match read_error(checked, &mut incoming).await {
                Ok(why) => (why, failure::retry_after(incoming.headers(), Timestamp::now()), true),
                Err(response) => return Sent::Unbilled(response),
            },
        };
        account.count_failure();
        pass.note_error(Some(&why), true);
        let backoff = retry_policy.first_backoff * 2_u32.pow(retries);
        let wait = wait.unwrap_or(backoff.mul_f64(rand::random_range(0.75..1.0)));
        tracing::info!(retries, reached, ?wait, "the provider failed");
        if retries == retry_policy.retries || wait > retry_policy.longest_retry_after {
            let outage = !reached || account.is_outage_after(checked.model);
            let help = "resume when the provider answers again";
            let stop = if outage { halt(pass, &why, help) } else { pass.stop(Stop::Fault(why)) };
            return Sent::Unbilled(failure::stopped(&stop));
        }
        retries += 1;
        tokio::select! {
            () = sleep(wait) => continue,
            () = agent.closed() => {}
            () = pass.closed.cancelled() => {}
            _ = pass.stopped() => {}
        }
        return Sent::Unbilled(failure::stopped(&Stop::Cut));
    }
}

/// The provider's words, if the request is worth sending again. Else what the agent gets.
async fn read_error(
    checked: &CheckedRequest<'_>,
    incoming: &mut Incoming<'_>,
) -> Result<String, Response> {
    let pass = checked.pass;
    let status = incoming.status();
    let body = unless_abandoned(pass, incoming.whole()).await.unwrap_or_default();
    let text = lossy(&body);
    tracing::info!(status = status.as_u16(), "the provider answered with an error");
    let address = pass.account.setup.endpoint.address();
    let why = format!("{address} answered {}: {}", status.as_u16(), wire::error_message(&text));
    match failure::meaning(status, &text) {
        Meaning::Passing => return Ok(why),
        Meaning::Fatal(help) => return Err(failure::stopped(&halt(pass, &why, help))),
        // Claude Code would go on with an older model, under this arm's name.
        Meaning::NotServed if checked.is_own_model => {
            pass.stop(Stop::Fault(why.clone()));
        }
        Meaning::NotServed | Meaning::Rejected => {}
    }
    pass.note_error(Some(&why), false);
    Err(incoming.passed_on(body))
}

fn halt(pass: &PassState, why: &str, help: &str) -> Stop {
    pass.note_error(Some(why), false);
    pass.account.halt(Problem::failure(why).help(help));
    pass.stop(Stop::Cut)
}

/// Passes each event on as it comes. The last waits until the bill is settled, since the agent's
/// next request may follow it at once.
async fn relay_stream(
    checked: &CheckedRequest<'_>,
    reservation: Reservation<'_>,
    mut incoming: Incoming<'_>,
    agent: Agent,
) {
    // Unbounded, so that an agent that doesn't read can't hold up the usage.
    let (pipe, mut piped) = mpsc::unbounded_channel::<io::Result<Vec<u8>>>();
    let body = Body::from_stream(stream::poll_fn(move |context| piped.poll_recv(context)));
    answer(agent, incoming.passed_on(body));

    let endpoint = &checked.pass.account.setup.endpoint;
    let mut reader = wire::reader(checked.format);
    let mut splitter = StreamSplitter::default();
    let mut reservation = Some(reservation);
    loop {
        let next = unless_abandoned(checked.pass, incoming.next()).await;
        let events = match &next {
            Ok(Some(bytes)) => splitter.push(bytes),
            Ok(None) => vec![splitter.rest()],
            Err(_) => Vec::new(),
        };
        for event in events {
            let complete =
                !event.data.is_empty() && reader.read(&endpoint.scrub_reply(&event.data));
            let unasked = checked.request.hides_usage && reader.saw_only_usage();
            if let Some(reservation) = reservation.take_if(|_| complete) {
                reservation.settle(reader.finish(), None).await;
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
        if let Some(reservation) = reservation {
            reservation.settle(reader.finish(), broken.clone()).await;
            broken.map(|why| pipe.send(Err(io::Error::other(why))));
        }
        return;
    }
}
