//! The arithmetic of prices, against figures worked out apart from it.

use loopgauge::internals::experiment::bill::{Tokens, Usage};
use loopgauge::internals::experiment::money::Usd;
use loopgauge::internals::provider::prices::*;

const MILLION: u64 = 1_000_000;

fn rates(input: f64, write: Option<f64>) -> Rates {
    Rates::completed(Usd::nearest(input), Usd::nearest(10.0), None, write.map(Usd::nearest))
}

/// Input costs $2, and $4 above a million tokens. The fast mode costs three times that.
fn prices() -> Prices {
    let tiers = vec![Tier { above_tokens: MILLION, rates: rates(4.0, None) }];
    let standard = Tariff { rates: rates(2.0, None), tiers };
    let mut prices = Prices { standard, regional: Some(1.5), ..Prices::default() };
    prices.modes.insert("fast".into(), prices.multiplied(3.0).standard);
    prices.tools_usd.insert(WEB_SEARCH.into(), Usd::nearest(0.01));
    prices
}

fn cost(prices: &Prices, input: u64, modifiers: &[&str], tools: &[(&str, u64)]) -> Option<f64> {
    let usage = Usage {
        tokens: Tokens { input, ..Tokens::default() },
        modifiers: modifiers.iter().map(|&it| it.into()).collect(),
        server_tools: tools.iter().map(|&(tool, calls)| (tool.into(), calls)).collect(),
        ..Usage::default()
    };
    prices.cost(&usage).map(Usd::dollars)
}

#[test]
fn a_cache_price_that_is_not_stated_is_never_free() {
    let long = |write| rates(3.0, write).cache_write_1h_usd.dollars();
    assert_eq!([None, Some(1.0), Some(3.75), Some(7.0)].map(long), [3.0, 3.0, 6.0, 7.0]);
    assert_eq!(rates(3.0, None).cache_read_usd.dollars(), 3.0);
}

#[test]
fn each_kind_of_token_has_its_rate_and_a_cost_is_rounded_up() {
    let [input, output, cache_read, cache_write] = [1, 2, 3, 5].map(|count| count * MILLION);
    let tokens = Tokens { input, output, cache_read, cache_write };
    let cost = rates(2.0, Some(2.5)).cost(tokens, MILLION);
    assert_eq!(cost.dollars(), 2.0 + 2.0 * 10.0 + 3.0 * 2.0 + 4.0 * 2.5 + 4.0);
    assert_eq!(rates(1e-9, None).cost(Tokens { input: 1, ..Tokens::default() }, 0).nanos(), 1);
}

#[test]
fn a_tier_starts_above_its_threshold_and_a_mode_needs_a_price() {
    let of = |input, modifiers: &[&str]| cost(&prices(), input, modifiers, &[]);
    assert_eq!([of(MILLION, &[]), of(MILLION + 1, &[])], [Some(2.0), Some(4.000_004)]);
    assert_eq!([of(MILLION, &["fast"]), of(MILLION, &[REGIONAL, "fast"])], [Some(6.0), Some(9.0)]);
    assert_eq!([of(MILLION, &["flex"]), of(MILLION, &["fast", "flex"])], [None, None]);
}

#[test]
fn a_hosted_tool_that_was_called_needs_a_price_unless_it_only_fetches() {
    let of = |tool, calls| cost(&prices(), MILLION, &[], &[(tool, calls)]);
    assert_eq!([of(WEB_SEARCH, 3), of(WEB_FETCH, 3)], [Some(2.03), Some(2.0)]);
    assert_eq!([of("sandbox", 0), of("sandbox", 1)], [Some(2.0), None]);
}

#[test]
fn negotiated_prices_carry_over_to_tiers_modes_and_tools() {
    let halved = prices().restated(rates(1.0, None));
    assert_eq!(cost(&halved, 2 * MILLION, &["fast"], &[]), Some(12.0));
    let mut free = prices();
    free.standard.rates = rates(0.0, None);
    assert_eq!(cost(&free.restated(rates(1.0, None)), MILLION, &["fast"], &[]), Some(6.0));
    assert_eq!(cost(&prices().multiplied(0.5), MILLION, &[], &[(WEB_SEARCH, 2)]), Some(1.01));
}
