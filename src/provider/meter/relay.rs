//! Passes a stream on to the agent, event by event.
//!
//! What the agent has not seen of the output can be asked for again. So an error that comes before
//! any output is held back, and so is all output under an output limit that we shortened.

use std::borrow::Cow;
use std::io;

use super::account::Overload;
use super::answer::Answer;
use super::reservation::Reservation;
use super::settlement::Fate;
use super::upstream::Incoming;
use crate::provider::wire::{self, Framing, Reply};

pub enum Relayed<'a> {
    /// And settled.
    Shown,
    /// It failed or was cut short. The agent has seen its opening at most.
    HeldBack(Box<Reservation<'a>>, Box<Reply>),
}

/// The last event waits until the bill is settled, since the agent's next request may follow it at
/// once. `overload` ends with the first output.
pub async fn relay_stream<'a>(
    reservation: Reservation<'a>,
    incoming: &mut Incoming<'_>,
    answer: &mut Answer,
    overload: &mut Option<Overload<'_>>,
) -> Relayed<'a> {
    let (checked, holds_output) = (reservation.checked, reservation.is_shortened);
    let endpoint = &checked.pass.upstream.endpoint;
    let framing = incoming.framing().unwrap_or(Framing::ServerSent);
    let lacks_opening = answer.open(incoming);
    let (mut reader, mut splitter) = (wire::reader(checked.format), framing.splitter());
    let mut reservation = Some(reservation);
    let (mut held, mut has_shown_output) = (Vec::new(), false);
    loop {
        let next = incoming.next().await;
        let has_ended = !matches!(next, Ok(Some(_)));
        let (events, broken) = match next.and_then(|bytes| splitter.push(bytes.as_deref())) {
            Ok(events) => (events, None),
            Err(why) => (Vec::new(), Some(why)),
        };
        for event in events {
            let data = endpoint.scrub_reply(&event.data);
            let is_last = !data.is_empty() && reader.read(&data);
            let is_opening = !is_last && !reader.has_output() && reservation.is_some();
            let unasked = checked.request.hides_usage && reader.saw_only_usage();
            let bytes = match (framing, answer.framing, &data) {
                (Framing::ServerSent, Framing::ServerSent, _) => {
                    endpoint.scrub_reply(&event.raw).into_owned()
                }
                (Framing::Aws, Framing::Aws, Cow::Borrowed(_)) => event.raw.clone(),
                _ if data.is_empty() => continue,
                _ => answer.framing.pack(&data),
            };
            if let Some(reservation) = reservation.take_if(|_| is_last) {
                let reply = reader.finish();
                if !has_shown_output && (reply.error.is_some() || reservation.cut_short(&reply)) {
                    return Relayed::HeldBack(Box::new(reservation), Box::new(reply));
                }
                reservation.settle(reply, Fate::Shown).await;
            }
            if is_opening {
                lacks_opening.then(|| answer.pass_on(Ok(bytes)));
                continue;
            }
            *overload = None;
            held.extend(Some(bytes).filter(|_| !unasked));
            if !holds_output || reservation.is_none() {
                has_shown_output = true;
                held.drain(..).for_each(|bytes| answer.pass_on(Ok(bytes)));
            }
        }
        if !has_ended && broken.is_none() {
            continue;
        }
        let Some(reservation) = reservation else { return Relayed::Shown };
        let reply = reader.finish();
        if reservation.cut_short(&reply) {
            return Relayed::HeldBack(Box::new(reservation), Box::new(reply));
        }
        reservation.settle(reply, broken.clone().map_or(Fate::Shown, Fate::Broken)).await;
        let last = broken.map(|why| Err(io::Error::other(why)));
        held.into_iter().map(Ok).chain(last).for_each(|event| answer.pass_on(event));
        return Relayed::Shown;
    }
}
