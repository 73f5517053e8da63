//! Holds a ledger against the meter's total, or the agent's own.

use super::category::Category;
use super::document::{Counter, Difference, LedgerSums, Share};
use crate::experiment::bill::{Bill, Purpose, Tokens};
use crate::experiment::money::Usd;
use crate::transcript::neutral::Transcript;
use crate::usage::totals::Totals;

/// Agents round their own figure: a smaller share of the cost than this is no difference.
const TOLERANCE: f64 = 0.01;
const SEE_REMAINDER: &str = ": the difference is in `remainder`";

/// The meter's total is the attempt's. The agent's own is only compared with it.
pub fn with_meter(tally: &mut LedgerSums, bills: &[Bill], reported: Option<Usd>) {
    let mut metered = Totals::default();
    for bill in bills {
        let tokens = bill.tokens();
        let cost_usd = Some(bill.spend());
        match bill.purpose {
            Purpose::Agent | Purpose::Side => metered += Totals::of_call(tokens, cost_usd),
            _ => tally
                .add(Category::ScoringExternal.into(), Share { tokens, cost_usd, added_tokens: 0 }),
        }
    }
    settle(tally, Counter::Meter, Some(metered.tokens), metered.cost_usd);
    if let Some((own, paid)) =
        reported.zip(metered.cost_usd).filter(|(own, paid)| differ(*own, *paid))
    {
        tally
            .warnings
            .push(format!("the agent reports {own}, and the meter {paid}{SEE_REMAINDER}"));
        leave_unbilled(tally, Counter::Agent, 0, own.dollars() - paid.dollars());
    }
}

/// A fork's own total includes what it copied, so it is not compared.
pub fn with_agent(tally: &mut LedgerSums, transcript: &Transcript) {
    if !transcript.threads.iter().flat_map(|thread| &thread.entries).any(|entry| entry.copied) {
        let ours = tally.totals.cost_usd.filter(|_| tally.totals.cost_complete);
        let theirs =
            transcript.reported_cost_usd.filter(|it| ours.is_some_and(|ours| differ(*it, ours)));
        settle(tally, Counter::Agent, transcript.reported_tokens, theirs);
    }
}

fn differ(one: Usd, other: Usd) -> bool {
    (one.dollars() - other.dollars()).abs() > TOLERANCE * one.max(other).dollars()
}

/// What `who` counted beyond the transcript is billed as the remainder. Less is shown there, and
/// taken from no category.
fn settle(tally: &mut LedgerSums, who: Counter, tokens: Option<Tokens>, cost: Option<Usd>) {
    let counted = tally.totals.tokens;
    let priced = tally.totals.cost_usd.unwrap_or_default();
    let (theirs, cost) = (tokens.unwrap_or(counted), cost.unwrap_or(priced));
    if (theirs, cost) == (counted, priced) {
        return;
    }
    let tokens = Tokens {
        input: theirs.input.saturating_sub(counted.input),
        output: theirs.output.saturating_sub(counted.output),
        cache_read: theirs.cache_read.saturating_sub(counted.cache_read),
        cache_write: theirs.cache_write.saturating_sub(counted.cache_write),
    };
    let rest = Share { tokens, cost_usd: Some(cost - priced), added_tokens: 0 };
    tally.warnings.push(format!(
        "{} counts {} tokens and {cost}, and the transcript {} and {priced}{SEE_REMAINDER}",
        who.name(),
        theirs.total(),
        counted.total()
    ));
    if rest != Share::default() {
        tally.totals += Totals { tokens, cost_usd: rest.cost_usd, ..Totals::default() };
        tally.add(Category::Remainder.into(), rest);
    }
    let fewer = tally.totals.tokens.total().saturating_sub(theirs.total());
    if fewer > 0 || cost < priced {
        let dollars = cost.min(priced).dollars() - priced.dollars();
        leave_unbilled(tally, who, 0_i64.saturating_sub_unsigned(fewer), dollars);
    }
}

fn leave_unbilled(tally: &mut LedgerSums, counted_by: Counter, total_tokens: i64, cost_usd: f64) {
    tally.add(Category::Remainder.into(), Share::default());
    tally.differences.push(Difference { counted_by, total_tokens, cost_usd });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attempts_total_stays_the_meters_and_the_agents_own_shows_as_a_remainder() {
        let mut tally = LedgerSums::default();
        with_meter(&mut tally, &[], Some(Usd::nearest(0.5)));
        let ledger = tally.into_ledger();
        assert_eq!(ledger.totals, Totals::default());
        assert!(ledger.categories.iter().any(|row| row.category == Category::Remainder));
        let expected = Difference { counted_by: Counter::Agent, total_tokens: 0, cost_usd: 0.5 };
        assert_eq!((ledger.differences, ledger.warnings.len()), (vec![expected], 1));
    }
}
