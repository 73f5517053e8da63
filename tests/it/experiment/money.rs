//! Amounts.

use loopgauge::internals::experiment::money::Usd;

#[test]
fn sums_are_exact_and_stop_at_zero_and_at_the_top() {
    let [two, five, most] = [2, 5, i64::MAX].map(Usd::from_nanos);
    let mut sum = two;
    sum += five;
    assert_eq!([sum, five - two, two - five, most + two].map(Usd::nanos), [7, 3, 0, i64::MAX]);
    assert_eq!([two, five, two].into_iter().sum::<Usd>().nanos(), 9);
}
