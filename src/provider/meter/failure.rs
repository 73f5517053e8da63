//! What a provider's error means, and the meter's own errors.

use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;

use super::setup::Stop;
use crate::provider::wire::error_body;

const NO_CREDIT: [&str; 7] = [
    "insufficient_quota",
    "exceeded your current quota",
    "credit balance",
    "billing_",
    "usage limits",
    "budget_exceeded",
    "budget has been exceeded",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// Worth sending again.
    Passing,
    /// No request will go through until the user acts. With what to do.
    Fatal(&'static str),
    /// The endpoint doesn't serve this model.
    NotServed,
    /// The request's own fault, for the agent to deal with.
    Rejected,
}

pub fn meaning(status: StatusCode, body: &str) -> Meaning {
    let body = body.to_lowercase();
    let no_credit = NO_CREDIT.iter().any(|words| body.contains(words));
    match status.as_u16() {
        300..400 => Meaning::Fatal("set the base URL to where it redirects, then resume"),
        402 => Meaning::Fatal("add credit, then resume"),
        ..500 if no_credit => Meaning::Fatal("add credit, then resume"),
        403 | 404 if body.contains("model") => Meaning::NotServed,
        401 | 403 | 407 => Meaning::Fatal("check the API key, then resume"),
        408 | 409 | 429 | 500.. => Meaning::Passing,
        _ => Meaning::Rejected,
    }
}

/// In seconds or as a date, or in OpenAI's milliseconds.
pub fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name| header(name)?.parse::<f64>().ok();
    let date = || {
        let then = jiff::fmt::rfc2822::parse(header("retry-after")?).ok()?.timestamp();
        Some(then.duration_since(now).as_secs_f64().max(0.0))
    };
    let seconds = number("retry-after-ms").map(|ms| ms / 1e3).or(number("retry-after"));
    Duration::try_from_secs_f64(seconds.or_else(date)?).ok()
}

pub fn error(status: StatusCode, message: &str) -> Response {
    let kind = match status.as_u16() {
        401 => "authentication_error",
        402 => "billing_error",
        404 => "not_found_error",
        413 => "request_too_large",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let retry = if status.is_server_error() { "true" } else { "false" };
    let headers = [("content-type", "application/json"), ("x-should-retry", retry)];
    (status, headers, error_body(kind, &format!("loopgauge: {message}"))).into_response()
}

/// Claude Code stops at a 402. At a 403 it would try an older model.
pub fn stopped(stop: &Stop) -> Response {
    let message = match stop {
        Stop::Cap => "this attempt has reached its cost cap",
        Stop::Cut => "the budget is spent, or the job has stopped",
        Stop::Fault(why) => why,
    };
    error(StatusCode::PAYMENT_REQUIRED, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_each_of_its_spellings() {
        let now: Timestamp = "2026-12-25T10:00:00Z".parse().unwrap();
        for (name, value, ms) in [
            ("retry-after", "2", Some(2_000)),
            ("retry-after", "0.5", Some(500)),
            ("retry-after-ms", "250", Some(250)),
            ("retry-after", "Fri, 25 Dec 2026 10:00:07 GMT", Some(7_000)),
            ("retry-after", "Fri, 25 Dec 2026 09:00:00 GMT", Some(0)),
            ("retry-after", "-1", None),
            ("retry-after", "soon", None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(retry_after(&headers, now), ms.map(Duration::from_millis), "{value}");
        }
    }
}
