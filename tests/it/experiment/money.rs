//! Amounts and counts.

use loopgauge::internals::experiment::bill::Tokens;
use loopgauge::internals::experiment::money::Usd;

#[test]
fn sums_are_exact_and_stop_at_zero_and_at_the_top() {
    let [two, five, most] = [2, 5, i64::MAX].map(Usd::from_nanos);
    let mut sum = two;
    sum += five;
    assert_eq!([sum, five - two, two - five, most + two].map(Usd::nanos), [7, 3, 0, i64::MAX]);
    assert_eq!([two, five, two].into_iter().sum::<Usd>().nanos(), 9);
}

#[test]
fn tokens_add_up_by_their_kind() {
    let tokens = Tokens { input: 1, output: 20, cache_read: 300, cache_write: 4_000 };
    let sum: Tokens = [tokens, tokens].into_iter().sum();
    assert_eq!(sum, Tokens { input: 2, output: 40, cache_read: 600, cache_write: 8_000 });
    assert_eq!((sum.prompt(), sum.total()), (8_602, 8_642));
}
