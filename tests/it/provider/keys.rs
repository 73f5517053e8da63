//! Keys and gateways.

use std::collections::BTreeMap;

use loopgauge::internals::experiment::arm::Provider::{Anthropic, OpenAi};
use loopgauge::internals::experiment::problem::Problem;
use loopgauge::internals::provider::price_book::PriceTerms;
use serde_json::json;

use super::fixtures::{FORMATS, MeterFixture, OPUS, book, endpoint};
use crate::support::mock::{Format, KEY, Mock, Reply};

#[test]
fn what_cannot_be_metered_says_so_and_what_to_use_instead() {
    let key = ("ANTHROPIC_API_KEY", "sk-ant-secret");
    for (provider, variables, why) in [
        (Anthropic, vec![("ANTHROPIC_API_KEY", " ")], "ANTHROPIC_API_KEY is not set"),
        (Anthropic, vec![("CLAUDE_CODE_OAUTH_TOKEN", "secret")], "a Claude subscription"),
        (Anthropic, vec![("ANTHROPIC_AUTH_TOKEN", "sk-ant-oat01-secret")], "a Claude subscription"),
        (Anthropic, vec![key, ("CLAUDE_CODE_USE_BEDROCK", "1")], "bedrock needs a region"),
        (Anthropic, vec![("CLAUDE_CODE_USE_VERTEX", "1")], "vertex needs a region"),
        (Anthropic, vec![key, ("ANTHROPIC_BASE_URL", "gateway:80/secret")], "not an http"),
        (Anthropic, vec![key, ("ANTHROPIC_CUSTOM_HEADERS", "secret")], "CUSTOM_HEADERS can't"),
        (OpenAi, vec![key], "OPENAI_API_KEY is not set"),
        (OpenAi, vec![("CODEX_API_KEY", "secret\nmore")], "CODEX_API_KEY can't be sent"),
    ] {
        let problem: Problem = endpoint(provider, &variables).unwrap_err().downcast().unwrap();
        assert!(problem.message.contains(why) && problem.help.is_some(), "{problem:?}");
        assert!(!format!("{problem:?}").contains("secret"));
    }
}

#[test]
fn an_address_shows_nothing_secret() {
    let url = "https://me:hunter2@gateway.example/llm/?token=abc";
    let gateway = endpoint(OpenAi, &[("OPENAI_API_KEY", KEY), ("OPENAI_BASE_URL", url)]).unwrap();
    assert_eq!(format!("{gateway:?}"), "Endpoint(https://gateway.example/llm)");
}

#[tokio::test]
async fn a_gateway_gets_its_token_its_headers_and_its_own_model_names() {
    let mock = Mock::steps(vec![]).alias("team-large", OPUS);
    let variables = [
        ("ANTHROPIC_BASE_URL", format!("{}/llm/", mock.anthropic_url())),
        ("ANTHROPIC_AUTH_TOKEN", format!("{KEY}\n")),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Team: core\r\n\r\nX-Route: a:b".into()),
    ];
    let aliases = BTreeMap::from([("team-large".into(), OPUS.into())]);
    let fixture = MeterFixture::with(Format::Messages, mock, |setup| {
        setup.endpoint = endpoint(Anthropic, &variables).unwrap();
        setup.prices = book(Anthropic, &PriceTerms { aliases, ..PriceTerms::default() });
    })
    .await;
    let pass = fixture.pass();
    assert_eq!(fixture.ask(&pass, json!({"model": "team-large"})).await.0, 200);
    let seen = &fixture.mock.requests()[0];
    assert_eq!((&*seen.path, &*seen.model), ("/llm/v1/messages?beta=true", "team-large"));
    assert_eq!([&seen.headers["x-team"], &seen.headers["x-route"]], ["core", "a:b"]);
    assert!(!format!("{:?}", seen.headers).contains(pass.key()));
    fixture.assert_spend_is_the_bill();
}

#[tokio::test]
async fn a_key_that_the_provider_echoes_reaches_no_agent_receipt_or_error() {
    let echo = format!("Your key is {KEY}.");
    let replies = [Reply::error(401, &echo), Reply::error(400, &echo), Reply::text(&echo)];
    for (format, stream) in FORMATS.into_iter().zip([true, true, false]) {
        for reply in &replies {
            let fixture =
                MeterFixture::new(format, Mock::steps(vec![reply.clone().header("x-key", KEY)]))
                    .await;
            let pass = fixture.pass();
            let sent = fixture.post(&pass).json(&fixture.body(json!({"stream": stream}))).send();
            let response = sent.await.unwrap();
            let headers = format!("{:?}", response.headers());
            let body = response.text().await.unwrap();
            let all = format!("{headers} {body} {:?} {:?}", pass.close().await, fixture.reading());
            assert!(all.contains("Your key is [redacted].") && !all.contains(KEY), "{all}");
        }
    }
}

#[tokio::test]
async fn a_list_of_models_that_fails_does_not_show_the_key() {
    let mock = Mock::steps(vec![]);
    let variables = [mock.env(), vec![("OPENAI_API_KEY", "sk-wrong-key".into())]].concat();
    let error = endpoint(OpenAi, &variables).unwrap().list_models().await.unwrap_err();
    assert!(error.to_string().ends_with("Incorrect API key provided: [redacted]"), "{error}");
}
