//! Which models are worth trying.

use loopgauge::internals::experiment::arm::Provider::{Anthropic, OpenAi};
use loopgauge::internals::experiment::bill::Tokens;
use loopgauge::internals::provider::discovery::{candidates, price_ratio};
use loopgauge::internals::provider::price_book::PriceTerms;

use super::fixtures::{HAIKU, OPUS, book, endpoint};
use crate::support::mock::Mock;

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

#[test]
fn a_newer_cheaper_better_model_comes_first_and_beaten_ones_are_dropped() {
    let found = candidates(&book(Anthropic, &PriceTerms::default()), OPUS, None, &[], 9).unwrap();
    assert_eq!(found, ["claude-opus-5-5", "claude-sonnet-5-5", "claude-haiku-5-5"]);
}

#[test]
fn the_closest_in_rank_and_the_cheapest_are_kept() {
    let prices = book(OpenAi, &PriceTerms::default());
    let offered = names(&["gpt-5-nano", "gpt-5.6-luna", "gpt-5.6-terra", "gpt-5.4", "gpt-oss-20b"]);
    let found = |most| candidates(&prices, "gpt-5.6-sol", Some(&offered), &[], most).unwrap();
    assert_eq!(found(4), ["gpt-5.6-terra", "gpt-5.6-luna", "gpt-5-nano"]);
    assert_eq!(found(2), ["gpt-5.6-terra", "gpt-5-nano"]);
    assert_eq!((found(1), found(0)), (names(&["gpt-5.6-terra"]), vec![]));
}

#[test]
fn only_allowed_models_are_candidates_ranked_or_not() {
    let allowed = names(&["gpt-5.5-pro", "gpt-oss-20b", "gpt-5.4-mini"]);
    let found = candidates(&book(OpenAi, &PriceTerms::default()), "gpt-5.4", None, &allowed, 4);
    assert_eq!(found.unwrap(), ["gpt-5.4-mini", "gpt-oss-20b"]);
}

#[tokio::test]
async fn a_paged_list_is_read_to_its_end_and_models_go_by_the_endpoints_names() {
    let listed = ["a", "b", "c", "d", "e", OPUS, "claude-haiku-4-5-20251001"];
    let mock = Mock::steps(vec![]).listing(&listed).alias("team-medium", "claude-sonnet-5");
    let offered = endpoint(Anthropic, &mock.env()).unwrap().list_models().await.unwrap();
    let aliases = [("team-medium".into(), "claude-sonnet-5".into())].into();
    let prices = book(Anthropic, &PriceTerms { aliases, ..PriceTerms::default() });
    let found = candidates(&prices, OPUS, Some(&offered), &[], 4).unwrap();
    assert_eq!(found, ["team-medium", "claude-haiku-4-5-20251001"]);
}

#[test]
fn a_ratio_of_prices_follows_the_mix_and_ignores_long_context_tiers() {
    let prices = book(Anthropic, &PriceTerms::default());
    let ratio = |model, mix| price_ratio(&prices, model, OPUS, mix).unwrap();
    let reads = Tokens { cache_read: 1_000_000, ..Tokens::default() };
    let output = Tokens { output: 1_000_000, ..Tokens::default() };
    assert_eq!([ratio("claude-opus-5-5", reads), ratio("claude-opus-5-5", output)], [0.4, 0.8]);
    assert_eq!([ratio(HAIKU, reads), ratio("claude-haiku-5-5", reads)], [0.2, 0.02]);
}
