//! When the provider fails.

use std::time::{Duration, Instant};

use loopgauge::internals::experiment::arm::Provider;
use loopgauge::internals::experiment::money::Usd;
use loopgauge::internals::provider::meter::{Admission, Stop};
use serde_json::json;

use super::fixtures::{FORMATS, HAIKU, MeterFixture, book, endpoint, usd};
use crate::support::mock::{Format, Mock, Reply};

/// These replies to the first requests, and then "Done.".
fn at_first(replies: Vec<Reply>) -> Mock {
    Mock::start(move |seen| replies.get(seen.number).cloned().unwrap_or(Reply::text("Done.")))
}

#[tokio::test]
async fn an_unbilled_request_is_sent_again_after_the_time_that_the_provider_asks() {
    let busy = Reply::error(429, "slow down").header("retry-after", "0.2");
    let mock = at_first(vec![busy, Reply::error(529, "overloaded"), Reply::error(500, "oops")]);
    let fixture = MeterFixture::new(Format::Messages, mock).await;
    let (pass, start) = (fixture.pass(), Instant::now());
    assert_eq!(fixture.ask(&pass, json!({})).await.0, 200);
    assert!(start.elapsed() >= Duration::from_millis(200));
    let receipt = pass.close().await;
    assert_eq!((receipt.bills.len(), receipt.stop, receipt.last_error), (1, None, None));
    assert_eq!(fixture.reading().provider_failures, 3);
    fixture.assert_spend_is_the_bill();
}

#[tokio::test]
async fn a_request_that_keeps_failing_is_a_fault_that_costs_nothing() {
    for (reply, sent) in
        [(Reply::error(500, "oops"), 6), (Reply::error(429, "oops").retry_after(3600), 1)]
    {
        let fixture = MeterFixture::new(Format::Chat, Mock::steps(vec![reply])).await;
        let pass = fixture.pass();
        fixture.ask(&pass, json!({})).await;
        assert!(matches!(pass.stopped().await, Stop::Fault(why) if why.ends_with(": oops")));
        assert_eq!((fixture.mock.requests().len(), fixture.ledger.spend()), (sent, Usd::ZERO));
        assert_eq!(fixture.reading().halt, None);
    }
}

#[tokio::test]
async fn one_candidate_that_keeps_failing_is_no_outage_but_two_models_are() {
    let fixture =
        MeterFixture::new(Format::Messages, Mock::steps(vec![Reply::error(503, "down")])).await;
    for _ in 0..5 {
        let pass =
            fixture.meter.admit(Admission { model: HAIKU.into(), ..fixture.admission() }).unwrap();
        fixture.ask(&pass, json!({"model": HAIKU})).await;
    }
    assert_eq!(fixture.reading().halt, None);
    fixture.ask(&fixture.pass(), json!({})).await;
    assert!(fixture.reading().halt.unwrap().message.ends_with("answered 503: down"));
}

#[tokio::test]
async fn a_bad_key_or_no_credit_halts_every_pass_at_once_in_the_providers_words() {
    for (status, words) in [
        (401, "invalid x-api-key"),
        (402, "Payment required"),
        (403, "This key is disabled"),
        (400, "Your credit balance is too low"),
        (429, "You exceeded your current quota"),
        (307, "Moved"),
    ] {
        let fixture =
            MeterFixture::new(Format::Messages, Mock::steps(vec![Reply::error(status, words)]))
                .await;
        let (pass, idle) = (fixture.pass(), fixture.pass());
        fixture.ask(&pass, json!({})).await;
        assert_eq!((idle.stopped().await, pass.stopped().await), (Stop::Cut, Stop::Cut));
        assert_eq!(fixture.ask(&fixture.pass(), json!({})).await.0, 402);
        assert!(fixture.reading().halt.unwrap().message.ends_with(words));
        assert_eq!((fixture.mock.requests().len(), fixture.ledger.spend()), (1, Usd::ZERO));
    }
}

#[tokio::test]
async fn a_provider_that_cannot_be_reached_halts_and_costs_nothing() {
    // Bound, so that it stays ours, and never listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let down = endpoint(Provider::OpenAi, &[("OPENAI_API_KEY", "key"), ("OPENAI_BASE_URL", &url)]);
    let fixture =
        MeterFixture::with(Format::Chat, Mock::steps(vec![]), |s| s.endpoint = down.unwrap()).await;
    fixture.ask(&fixture.pass(), json!({})).await;
    assert!(fixture.reading().halt.unwrap().message.contains("can't be reached"));
    assert_eq!(fixture.ledger.spend(), Usd::ZERO);
}

#[tokio::test]
async fn a_rejected_request_is_passed_back_and_frees_its_reservation() {
    let fixture = MeterFixture::new(
        Format::Messages,
        at_first(vec![Reply::error(400, "prompt is too long")]),
    )
    .await;
    let pass = fixture.pass();
    let (status, body) = fixture.ask(&pass, json!({})).await;
    assert!(status == 400 && body.contains("prompt is too long"));
    let receipt = pass.close().await;
    assert_eq!((receipt.bills[0].settled, receipt.stop), (Some(Usd::ZERO), None));
    assert!(receipt.last_error.unwrap().contains("prompt is too long"));
}

#[tokio::test]
async fn an_arm_whose_model_is_not_served_is_a_fault() {
    let fixture =
        MeterFixture::new(Format::Messages, at_first(vec![Reply::error(404, "model: gone")])).await;
    let pass = fixture.pass();
    fixture.ask(&pass, json!({})).await;
    assert!(matches!(pass.stopped().await, Stop::Fault(why) if why.contains("model: gone")));
}

#[tokio::test]
async fn a_broken_stream_stays_unsettled_and_is_a_fault_if_nothing_follows() {
    for format in FORMATS {
        let fixture = MeterFixture::new(format, at_first(vec![Reply::text("Half").broken()])).await;
        let pass = fixture.pass();
        fixture.ask(&pass, json!({"stream": true})).await;
        let receipt = pass.close().await;
        assert!(matches!(receipt.stop, Some(Stop::Fault(_))));
        assert_eq!((receipt.bills[0].settled, fixture.reading().reserved), (None, Usd::ZERO));
        assert!(fixture.reading().spent.dollars() > fixture.mock.bill());
    }
}

#[tokio::test]
async fn a_lost_reply_is_asked_for_again_and_not_held_against_the_arm() {
    let fixture =
        MeterFixture::new(Format::Messages, at_first(vec![Reply::text("Half").broken()])).await;
    let pass =
        fixture.meter.admit(Admission { cap: Some(usd(0.01)), ..fixture.admission() }).unwrap();
    assert!(fixture.ask(&pass, json!({})).await.1.contains("Done."));
    let receipt = pass.close().await;
    let compared = book(Provider::Anthropic, &Default::default()).compared_costs(&receipt.bills);
    assert_eq!((receipt.stop, receipt.bills[0].settled), (None, None));
    assert_eq!(compared, [Usd::ZERO, receipt.bills[1].spend()]);
}

#[tokio::test]
async fn a_gateway_that_never_reports_usage_is_not_taken_as_free_and_halts() {
    let mock = Mock::start(|_| Reply { without_usage: true, ..Reply::text("Hi.") });
    let fixture = MeterFixture::new(Format::Responses, mock).await;
    let pass = fixture.pass();
    while fixture.ask(&pass, json!({})).await.0 == 200 {}
    assert!(matches!(pass.stopped().await, Stop::Fault(why) if why.contains("without its usage")));
    fixture.ask(&fixture.pass(), json!({})).await;
    assert!(
        fixture.reading().halt.is_some() && fixture.ledger.spend().dollars() > fixture.mock.bill()
    );
}
