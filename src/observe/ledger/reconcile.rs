//! Holds a ledger against the meter's total, or the agent's own.

use super::category::Category;
use super::document::{Share, Tally};
use crate::experiment::bill::{Bill, Purpose, Tokens};
use crate::experiment::money::Usd;
use crate::observe::totals::Totals;
use crate::transcript::neutral::Transcript;

/// Agents round their own figure: a smaller share of the cost than this is no difference.
const TOLERANCE: f64 = 0.01;

/// The meter's total is the attempt's. The agent's own is only compared with it.
pub fn with_meter(tally: &mut Tally, bills: &[Bill], reported: Option<Usd>) {
    let mut metered = Totals::default();
    for bill in bills {
        let (tokens, cost_usd) = (bill.tokens(), Some(bill.spend()));
        match bill.purpose {
            Purpose::Agent | Purpose::Side => metered += Totals::of_call(tokens, cost_usd),
            _ => tally
                .add(Category::ScoringExternal.into(), Share { tokens, cost_usd, added_tokens: 0 }),
        }
    }
    settle(tally, "the meter", Some(metered.tokens), metered.cost_usd);
    if let Some((own, paid)) =
        reported.zip(metered.cost_usd).filter(|(own, paid)| differ(*own, *paid))
    {
        tally.warnings.push(format!("the agent reports {own}, and the meter {paid}"));
    }
}

/// A fork's own total includes what it copied, so it is not compared.
pub fn with_agent(tally: &mut Tally, transcript: &Transcript) {
    if !transcript.threads.iter().flat_map(|thread| &thread.entries).any(|entry| entry.copied) {
        let ours = tally.totals.cost_usd.filter(|_| tally.totals.cost_complete);
        let theirs =
            transcript.reported_cost_usd.filter(|it| ours.is_some_and(|ours| differ(*it, ours)));
        settle(tally, "the agent", transcript.reported_tokens, theirs);
    }
}

fn differ(one: Usd, other: Usd) -> bool {
    (one.dollars() - other.dollars()).abs() > TOLERANCE * one.max(other).dollars()
}

/// What `who` counted beyond the transcript becomes the remainder. Less is only warned of.
fn settle(tally: &mut Tally, who: &str, tokens: Option<Tokens>, cost: Option<Usd>) {
    let (counted, priced) = (tally.totals.tokens, tally.totals.cost_usd.unwrap_or_default());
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
    let shown = if rest == Share::default() { "" } else { ": the excess is in `remainder`" };
    tally.warnings.push(format!(
        "{who} counts {} tokens and {cost}, and the transcript {} and {priced}{shown}",
        theirs.total(),
        counted.total()
    ));
    if rest != Share::default() {
        tally.totals += Totals { tokens, cost_usd: rest.cost_usd, ..Totals::default() };
        tally.add(Category::Remainder.into(), rest);
    }
}
