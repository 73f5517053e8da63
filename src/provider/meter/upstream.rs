//! The provider's side of the meter: sending with the real key, and reading what comes back.

use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use tokio::time::timeout;

use crate::experiment::text::lossy;
use crate::provider::endpoint::Endpoint;
use crate::provider::wire::Decoder;

/// Headers that belong to one connection or one encoding of the body, or that sign in.
const NOT_PASSED_ON: [&str; 17] = [
    "accept-encoding",
    "api-key",
    "authorization",
    "connection",
    "content-encoding",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "location",
    "proxy-authorization",
    "set-cookie",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-api-key",
];

/// An agent's request, without its pass.
pub struct Outgoing {
    pub method: Method,
    /// The path after `/v1/`.
    pub route: String,
    pub query: Option<String>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// Why no reply came.
pub enum NoReply {
    /// Nothing was sent, so nothing is billed.
    Unreachable(String),
    Dropped(String),
}

/// A reply whose body is still coming.
pub struct Incoming<'a> {
    endpoint: &'a Endpoint,
    silence: Duration,
    response: reqwest::Response,
    decoder: Result<Decoder, String>,
}

fn is_passed_on(name: &HeaderName) -> bool {
    !NOT_PASSED_ON.contains(&name.as_str())
}

impl Outgoing {
    pub async fn send<'a>(
        &self,
        endpoint: &'a Endpoint,
        body: Bytes,
        silence: Duration,
    ) -> Result<Incoming<'a>, NoReply> {
        let headers = self.headers.iter().filter(|(name, _)| is_passed_on(name));
        let headers = headers.map(|(name, value)| (name.clone(), value.clone())).collect();
        let request =
            endpoint.request(self.method.clone(), &self.route, self.query.as_deref(), headers);
        let sent = request.header("accept-encoding", "identity").body(body).send();
        let response = match timeout(silence, sent).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) if error.is_connect() || error.is_builder() => {
                return Err(NoReply::Unreachable(endpoint.explain(error)));
            }
            Ok(Err(error)) => return Err(NoReply::Dropped(endpoint.explain(error))),
            Err(_) => return Err(NoReply::Dropped(silent(silence))),
        };
        let decoder = Decoder::new(response.headers()).map_err(|error| error.to_string());
        Ok(Incoming { endpoint, silence, response, decoder })
    }
}

impl Incoming<'_> {
    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    pub fn is_stream(&self) -> bool {
        let kind = self.headers().get("content-type");
        kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
    }

    /// The next bytes, decompressed, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, String> {
        let chunk = timeout(self.silence, self.response.chunk()).await;
        let chunk = chunk.map_err(|_| silent(self.silence))?;
        let Some(chunk) = chunk.map_err(|error| self.endpoint.explain(error))? else {
            return Ok(None);
        };
        let decoder = self.decoder.as_mut().map_err(|why| why.clone())?;
        decoder.decode(&chunk).map(Some).map_err(|error| error.to_string())
    }

    /// The whole body, without our secrets.
    pub async fn whole(&mut self) -> Result<Vec<u8>, String> {
        let mut body = Vec::new();
        while let Some(bytes) = self.next().await? {
            body.extend(bytes);
        }
        Ok(match self.status().is_success() {
            true => self.endpoint.scrub_reply(&body).into_owned(),
            false => self.endpoint.scrub(&lossy(&body)).into_bytes(),
        })
    }

    /// Its status and headers around this body, for the agent.
    pub fn passed_on(&self, body: impl Into<Body>) -> Response {
        let mut response = (self.status(), body.into()).into_response();
        for (name, value) in self.headers().iter().filter(|(name, _)| is_passed_on(name)) {
            if *self.endpoint.scrub_reply(value.as_bytes()) == *value.as_bytes() {
                response.headers_mut().append(name, value.clone());
            }
        }
        response
    }
}

fn silent(silence: Duration) -> String {
    format!("nothing came for {} seconds", silence.as_secs_f64())
}
