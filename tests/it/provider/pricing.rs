//! What the meter says that a request cost, against the mock's own bill.

use std::io::Write;
use std::process::Stdio;

use loopgauge::internals::experiment::bill::Purpose;
use loopgauge::internals::provider::meter::Admission;
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::fixtures::{FORMATS, HAIKU, MeterFixture, usd};
use crate::support::every::Every;
use crate::support::mock::{Counts, Format, Mock, Reply, agent_program};

#[tokio::test]
async fn spend_equals_the_providers_bill_in_every_format_streamed_or_not() {
    for (format, stream) in FORMATS.into_iter().flat_map(|f| [(f, false), (f, true)]) {
        let steps = vec![Reply::shell("seq 2000"), Reply::shell("echo é"), Reply::text("Fixed.")];
        let fixture = MeterFixture::new(format, Mock::steps(steps)).await;
        let pass = fixture.pass();
        let provider = if format == Format::Messages { "ANTHROPIC" } else { "OPENAI" };
        let mut agent = tokio::process::Command::new(agent_program());
        agent.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        agent.env("LOOPGAUGE_MODEL", fixture.model);
        agent.env(format!("{provider}_BASE_URL"), pass.base_url());
        agent.env(format!("{provider}_API_KEY"), pass.key());
        agent.args(stream.then_some("--stream")).args((format == Format::Chat).then_some("--chat"));
        let mut agent = agent.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        agent.stdin.take().unwrap().write_all(b"Fix it.").await.unwrap();

        assert_eq!(agent.wait_with_output().await.unwrap().stdout, b"Fixed.\n");
        let receipt = pass.close().await;
        assert_eq!((receipt.bills.len(), receipt.stop, receipt.warnings), (3, None, vec![]));
        assert!(fixture.mock.requests().iter().every(|r| (r.format, r.stream) == (format, stream)));
        fixture.assert_spend_is_the_bill();
    }
}

/// What one request with these counts costs, once that is seen to equal the mock's bill.
async fn cost(format: Format, fields: serde_json::Value, reply: Reply) -> f64 {
    let fixture =
        MeterFixture::with(format, Mock::steps(vec![reply]), |s| s.network_access = true).await;
    let pass = fixture.pass();
    assert_eq!(fixture.ask(&pass, fields).await.0, 200);
    fixture.assert_spend_is_the_bill();
    fixture.ledger.spend().dollars()
}

fn used(counts: Counts) -> Reply {
    Reply::text("Done.").usage(counts)
}

#[tokio::test]
async fn writes_for_an_hour_cost_more_than_writes_for_five_minutes() {
    let hour = used(Counts { cache_write_1h: 100_000, ..Counts::default() });
    let minutes = used(Counts { cache_write: 100_000, ..Counts::default() });
    assert_eq!(cost(Format::Messages, json!({"stream": true}), hour.clone()).await, 1.0);
    assert_eq!(cost(Format::Messages, json!({}), minutes).await, 0.625);
    assert_eq!(cost(Format::Responses, json!({}), hour).await, 1.0);
}

#[tokio::test]
async fn a_long_context_tier_applies_by_the_whole_prompt_to_the_whole_request() {
    let sonnet = json!({"model": "claude-sonnet-4-5"});
    let counts = |input| Counts {
        cache_read: 100_000,
        cache_write_1h: 100_000,
        ..Counts::plain(input, 1000)
    };
    assert_eq!(cost(Format::Messages, sonnet.clone(), used(counts(0))).await, 0.645);
    assert_eq!(cost(Format::Messages, sonnet, used(counts(1))).await, 1.282_506);
}

#[tokio::test]
async fn openais_input_includes_the_cache_and_its_output_the_reasoning() {
    let counts =
        Counts { cache_read: 800, cache_write: 100, reasoning: 30, ..Counts::plain(100, 50) };
    for format in [Format::Responses, Format::Chat] {
        // 100 at $5, 800 at $0.50, 100 at $6.25 and 50 at $30.
        assert_eq!(cost(format, json!({}), used(counts)).await, 0.003_025);
    }
}

#[tokio::test]
async fn tiers_fast_modes_and_regions_are_priced_as_they_were_served() {
    let plain = used(Counts::plain(1000, 100));
    let served = |mode: &str| Reply { mode: Some(mode.into()), ..plain.clone() };
    for (format, fields, reply, dollars) in [
        (Format::Messages, json!({"speed": "fast"}), plain.clone(), 0.015),
        (Format::Messages, json!({"inference_geo": "us"}), plain.clone(), 0.008_25),
        (Format::Responses, json!({"service_tier": "priority"}), plain.clone(), 0.016),
        (Format::Responses, json!({"service_tier": "priority"}), served("default"), 0.008),
        (Format::Chat, json!({"service_tier": "flex"}), plain.clone(), 0.004),
        (Format::Chat, json!({}), served("priority"), 0.016),
    ] {
        assert_eq!(cost(format, fields, reply).await, dollars);
    }
}

#[tokio::test]
async fn a_tier_that_nobody_asked_for_is_reserved_for_once_it_is_seen() {
    let reply = Reply { mode: Some("priority".into()), ..Reply::text("Hi.").output_tokens(1000) };
    let fixture = MeterFixture::new(Format::Responses, Mock::steps(vec![reply])).await;
    let pass = fixture.pass();
    for _ in 0..2 {
        fixture.ask(&pass, json!({})).await;
    }
    let receipt = pass.close().await;
    let covered: Vec<bool> = receipt.bills.iter().map(|b| b.spend() <= b.reserved).collect();
    assert_eq!(covered, [false, true]);
    assert!(receipt.warnings[0].contains("more than its worst case"));
}

#[tokio::test]
async fn a_reply_in_a_mode_without_a_price_stays_unsettled_and_halts() {
    let reply = Reply { mode: Some("warp".into()), ..Reply::text("Hi.") };
    let fixture = MeterFixture::new(Format::Responses, Mock::steps(vec![reply])).await;
    let pass = fixture.pass();
    fixture.ask(&pass, json!({})).await;
    assert_eq!(pass.close().await.bills[0].settled, None);
    assert_eq!(fixture.reading().halt.unwrap().message, "gpt-5.6-sol has no price for warp");
}

#[tokio::test]
async fn hosted_searches_are_paid_per_call() {
    let reply = used(Counts { web_searches: 3, ..Counts::plain(1000, 0) });
    for (format, tool) in
        [(Format::Messages, "web_search_20250305"), (Format::Responses, "web_search")]
    {
        let fields = json!({"stream": true, "tools": [{"type": tool}]});
        assert_eq!(cost(format, fields, reply.clone()).await, 0.035);
    }
}

#[tokio::test]
async fn another_model_on_the_side_is_priced_and_marked() {
    let fixture = MeterFixture::new(Format::Messages, Mock::steps(vec![])).await;
    let pass = fixture.pass();
    fixture.ask(&pass, json!({})).await;
    fixture.ask(&pass, json!({"model": "claude-haiku-4-5-20251001"})).await;
    let purposes: Vec<_> = pass.close().await.bills.iter().map(|bill| bill.purpose).collect();
    assert_eq!(purposes, [Purpose::Agent, Purpose::Side]);
    fixture.assert_spend_is_the_bill();
}

#[tokio::test]
async fn compressed_requests_and_replies_are_read() {
    for (format, stream) in FORMATS.into_iter().zip([true, false, true]) {
        let reply = Reply { gzip: true, ..Reply::text("Unpacked.") };
        let fixture = MeterFixture::new(format, Mock::steps(vec![reply])).await;
        let pass = fixture.pass();
        let body = fixture.body(json!({"stream": stream})).to_string().into_bytes();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(&body).unwrap();
        let zstd = zstd::encode_all(&body[..], 1).unwrap();
        for (encoding, packed) in [("gzip", gzip.finish().unwrap()), ("zstd", zstd)] {
            let sent = fixture.post(&pass).header("content-encoding", encoding).body(packed).send();
            assert!(sent.await.unwrap().text().await.unwrap().contains("Unpacked."));
        }
        fixture.assert_spend_is_the_bill();
    }
}

#[tokio::test]
async fn headers_and_fields_that_the_meter_does_not_know_are_passed_on() {
    let mock = Mock::steps(vec![Reply::text("Hi.").header("x-novel-reply", "back")]);
    let fixture = MeterFixture::new(Format::Messages, mock).await;
    let pass = fixture.pass();
    let body = fixture.body(json!({"novel": {"z": 1, "a": [0.1]}}));
    let reply = fixture.post(&pass).header("x-novel", "there").json(&body).send().await.unwrap();
    let seen = &fixture.mock.requests()[0];
    assert_eq!(reply.headers()["x-novel-reply"], "back");
    assert_eq!((&*seen.path, &*seen.headers["x-novel"]), ("/v1/messages?beta=true", "there"));
    assert_eq!(seen.body.to_string(), body.to_string());
}

#[tokio::test]
async fn a_chat_stream_shows_its_usage_only_to_a_client_that_asked() {
    let fixture = MeterFixture::new(Format::Chat, Mock::steps(vec![])).await;
    let pass = fixture.pass();
    for asked in [false, true] {
        let fields = json!({"stream": true, "stream_options": {"include_usage": asked}});
        assert_eq!(fixture.ask(&pass, fields).await.1.contains("prompt_tokens"), asked);
    }
    fixture.assert_spend_is_the_bill();
}

#[tokio::test]
async fn an_effort_that_no_request_carries_gets_a_warning() {
    let fixture = MeterFixture::new(Format::Messages, Mock::steps(vec![])).await;
    for (fields, warned) in
        [(json!({}), true), (json!({"output_config": {"effort": "low"}}), false)]
    {
        let pass =
            fixture.meter.admit(Admission { effort: Some("low".into()), ..fixture.admission() });
        let pass = pass.unwrap();
        fixture.ask(&pass, fields).await;
        assert_eq!(pass.close().await.warnings.concat().contains("effort low"), warned);
    }
}

#[tokio::test]
async fn a_long_attempt_that_never_reads_the_cache_gets_a_warning() {
    let fixture = MeterFixture::new(Format::Messages, Mock::steps(vec![])).await;
    for (mark, warned) in
        [(json!({}), true), (json!({"cache_control": {"type": "ephemeral"}}), false)]
    {
        let pass = fixture.pass();
        let mut fields = mark;
        fields["system"] = json!("word ".repeat(4000));
        for _ in 0..4 {
            fixture.ask(&pass, fields.clone()).await;
        }
        assert_eq!(pass.close().await.warnings.concat().contains("prompt cache"), warned);
    }
}

#[tokio::test]
async fn attempts_compare_alike_whichever_warmed_the_cache() {
    let fixture = MeterFixture::new(Format::Messages, Mock::steps(vec![])).await;
    let prices = super::fixtures::book(fixture.pass().model().provider, &Default::default());
    let fields = json!({"model": HAIKU, "system": "x".repeat(40_000), "cache_control": {"type": "ephemeral"}});
    let mut costs = Vec::new();
    for _ in 0..2 {
        let pass =
            fixture.meter.admit(Admission { model: HAIKU.into(), ..fixture.admission() }).unwrap();
        fixture.ask(&pass, fields.clone()).await;
        let bills = pass.close().await.bills;
        costs.push((bills[0].spend(), prices.compared_costs(&bills)[0]));
    }
    let [(cold, first), (warm, second)] = costs[..] else { panic!() };
    assert_eq!((first, second), (cold, cold));
    assert!(cold - warm > usd(0.01));
}
