//! The agent's side of the meter: who is asking, and for what.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use tokio::sync::oneshot;
use tracing::Instrument;

use super::account::lock;
use super::exchange::{self, refuse};
use super::failure;
use super::pass_state::PassState;
use super::upstream::{NoReply, Outgoing};
use crate::experiment::arm::Provider;
use crate::provider::wire::{Decoder, WireFormat};

/// The open passes, by their keys.
pub type Passes = Arc<Mutex<HashMap<String, Arc<PassState>>>>;

enum Route {
    Paid(WireFormat),
    Free,
}

pub async fn handle(State(passes): State<Passes>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    if head.method == Method::HEAD {
        // Claude Code's check that the endpoint is there.
        return StatusCode::OK.into_response();
    }
    let Some(pass) = holder(&passes, &head.headers) else {
        return failure::error(StatusCode::UNAUTHORIZED, "this key is not an open attempt's pass");
    };
    let path = head.uri.path();
    let name = path.strip_prefix("/v1/").unwrap_or(path.trim_start_matches('/'));
    let Some(route) = route(pass.account.setup.endpoint.provider(), &head.method, name) else {
        let why = format!("{} {path} can't be priced", head.method);
        return refuse(&pass, StatusCode::NOT_FOUND, &why);
    };
    let body = match read(&head.headers, body).await {
        Ok(body) => body.into(),
        Err(error) => {
            let too_large = error.kind() == io::ErrorKind::FileTooLarge;
            let status =
                if too_large { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
            return refuse(&pass, status, &error.to_string());
        }
    };
    let route_name = name.to_owned();
    let query = head.uri.query().map(str::to_owned);
    let outgoing =
        Outgoing { method: head.method, route: route_name, query, headers: head.headers, body };
    let Route::Paid(format) = route else { return pass_on(&pass, &outgoing).await };
    let (agent, answer) = oneshot::channel();
    let span = pass.span();
    tokio::spawn(exchange::serve(pass, format, outgoing, agent).instrument(span));
    answer.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

fn holder(passes: &Passes, headers: &HeaderMap) -> Option<Arc<PassState>> {
    ["x-api-key", "authorization"].into_iter().find_map(|name| {
        let key = headers.get(name)?.to_str().ok()?.rsplit(' ').next()?;
        lock(passes).get(key).cloned()
    })
}

fn route(provider: Provider, method: &Method, name: &str) -> Option<Route> {
    let is_model = |id: &str| {
        !id.contains("..") && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:@".contains(c))
    };
    Some(match (provider, method.as_str(), name) {
        (Provider::Anthropic, "POST", "messages") => Route::Paid(WireFormat::Messages),
        (Provider::OpenAi, "POST", "responses" | "responses/compact") => {
            Route::Paid(WireFormat::Responses)
        }
        (Provider::OpenAi, "POST", "chat/completions") => Route::Paid(WireFormat::Chat),
        (Provider::Anthropic, "POST", "messages/count_tokens")
        | (Provider::OpenAi, "POST", "responses/input_tokens")
        | (_, "GET", "models") => Route::Free,
        (_, "GET", _) if name.strip_prefix("models/").is_some_and(is_model) => Route::Free,
        _ => return None,
    })
}

async fn read(headers: &HeaderMap, body: Body) -> io::Result<Vec<u8>> {
    let mut decoder = Decoder::new(headers)?;
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        bytes.extend(decoder.decode(&chunk.map_err(io::Error::other)?)?);
    }
    Ok(bytes)
}

async fn pass_on(pass: &PassState, outgoing: &Outgoing) -> Response {
    let endpoint = &pass.account.setup.endpoint;
    let silence = pass.account.retry_policy.silence;
    let reply = match outgoing.send(endpoint, outgoing.body.clone(), silence).await {
        Ok(mut incoming) => incoming.whole().await.map(|body| incoming.passed_on(body)),
        Err(NoReply::Unreachable(why) | NoReply::Dropped(why)) => Err(why),
    };
    reply.unwrap_or_else(|why| failure::error(StatusCode::BAD_GATEWAY, &why))
}
