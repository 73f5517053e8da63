//! What the meter does not send, and what it sends for free.

use loopgauge::internals::provider::meter::Admission;
use reqwest::Method;
use serde_json::json;

use super::fixtures::{MeterFixture, request};
use crate::support::mock::{Format, Mock};

#[tokio::test]
async fn what_cannot_be_priced_or_is_not_allowed_never_reaches_the_provider() {
    let tool = |kind: &str| json!({"tools": [{"type": kind}]});
    let offered = json!([{"type": "additional_tools", "tools": [{"type": "web_search"}]}]);
    let update = json!([{"type": "configuration_update", "tools": {"add": [{"type": "mcp"}]}}]);
    let heard = json!([{"role": "user", "content": [{"type": "input_audio"}]}]);
    let defined = json!({"type": "tool_definition", "definition": {"type": "web_search_20250305"}});
    let added =
        json!([{"role": "system", "content": [{"type": "tool_addition", "tool": defined}]}]);
    for (format, fields, why) in [
        (Format::Messages, json!({"messages": added}), "needs optimization.networkAccess"),
        (Format::Responses, json!({"input": update}), "can't be priced"),
        (Format::Responses, json!({"input": heard}), "can't be priced"),
        (Format::Responses, json!({"reasoning": {"mode": "pro"}}), "can't be priced"),
        (Format::Messages, json!({"model": "claude-opus-9"}), "has no price"),
        (Format::Messages, json!({"model": "gpt-5-mini"}), "is a model of openai"),
        (Format::Messages, json!({"model": "claude-fable-5"}), "dearer than the teacher"),
        (Format::Messages, json!({"model": null}), "names no model"),
        (Format::Messages, json!({"max_tokens": "9999"}), "not a whole number"),
        (Format::Messages, json!({"model": "claude-sonnet-5", "speed": "fast"}), "`fast` has no"),
        (Format::Messages, json!({"mcp_servers": [{}]}), "can't be priced"),
        (Format::Messages, tool("web_search_20250305"), "needs optimization.networkAccess"),
        (Format::Messages, tool("web_fetch_20250910"), "needs optimization.networkAccess"),
        (Format::Messages, tool("code_execution_20250825"), "can't be priced"),
        (Format::Responses, json!({"input": offered}), "needs optimization.networkAccess"),
        (Format::Responses, tool("image_generation"), "can't be priced"),
        (Format::Responses, json!({"background": true}), "can't be priced"),
        (Format::Responses, json!({"service_tier": "scale"}), "`scale` has no price"),
        (Format::Chat, json!({"web_search_options": {}}), "can't be priced"),
    ] {
        let fixture = MeterFixture::new(format, Mock::steps(vec![])).await;
        let pass = fixture.pass();
        let (status, body) = fixture.ask(&pass, fields).await;
        assert!(status == 400 && body.contains(why), "{why}: {body}");
        let receipt = pass.close().await;
        assert!(receipt.last_error.unwrap().contains(why) && receipt.warnings[0].contains(why));
        assert!(fixture.mock.requests().is_empty() && receipt.bills.is_empty());
    }
}

#[tokio::test]
async fn a_dearer_model_is_served_only_if_it_is_allowed_or_is_the_arm() {
    let fable = || "claude-fable-5".to_owned();
    for allowed in [vec![], vec![fable()]] {
        let mock = Mock::steps(vec![]);
        let fixture =
            MeterFixture::with(Format::Messages, mock, |s| s.allowed_models.clone_from(&allowed))
                .await;
        let own = fixture.meter.admit(Admission { model: fable(), ..fixture.admission() }).unwrap();
        assert_eq!(fixture.ask(&own, json!({"model": fable()})).await.0, 200);
        let served = fixture.ask(&fixture.pass(), json!({"model": fable()})).await.0 == 200;
        assert_eq!(served, !allowed.is_empty());
    }
}

#[tokio::test]
async fn counting_and_listing_are_free_and_other_routes_are_refused() {
    let fixture = MeterFixture::new(Format::Messages, Mock::steps(vec![])).await;
    let pass = fixture.pass();
    for (method, route, status) in [
        (Method::HEAD, "/api/hello", 200),
        (Method::GET, "/v1/models", 200),
        (Method::POST, "/v1/messages/count_tokens", 200),
        (Method::POST, "/v1/messages/batches", 404),
        (Method::POST, "/v1/responses", 404),
        (Method::GET, "/bill", 404),
    ] {
        let response = request(method, &pass, route).send().await.unwrap();
        assert_eq!(response.status(), status, "{route}");
        assert_eq!(response.text().await.unwrap().contains("can't be priced"), status == 404);
    }
    assert!(pass.close().await.bills.is_empty());
}

#[tokio::test]
async fn a_pass_is_good_for_its_own_attempt_alone() {
    let fixture = MeterFixture::new(Format::Messages, Mock::steps(vec![])).await;
    let (pass, other) = (fixture.pass(), fixture.pass());
    let late = fixture.post(&pass).json(&fixture.body(json!({})));
    fixture.ask(&pass, json!({})).await;
    assert_eq!((pass.close().await.bills.len(), other.close().await.bills.len()), (1, 0));
    assert_eq!(late.send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn a_body_that_is_broken_too_deep_or_too_large_is_refused() {
    let fixture = MeterFixture::new(Format::Messages, Mock::steps(vec![])).await;
    let pass = fixture.pass();
    let large = zstd::encode_all(&vec![b' '; 65 << 20][..], 1).unwrap();
    for (encoding, body, status, why) in [
        ("identity", b"{\"model\":".to_vec(), 400, "not JSON"),
        ("identity", vec![b'['; 10_000], 400, "recursion limit"),
        ("identity", b"[1]".to_vec(), 400, "names no model"),
        ("br", b"x".to_vec(), 400, "not gzip"),
        ("zstd", large, 413, "larger than 64 MiB"),
    ] {
        let sent = fixture.post(&pass).header("content-encoding", encoding).body(body).send();
        let response = sent.await.unwrap();
        assert_eq!(response.status(), status);
        assert!(response.text().await.unwrap().contains(why), "{why}");
    }
}
