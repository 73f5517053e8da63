//! What was paid to send a context again, after a pause that outlasted the cache.

use jiff::{SignedDuration, Timestamp};

use super::tariffs::Tariffs;
use crate::experiment::bill::Usage;
use crate::experiment::money::Usd;
use crate::transcript::neutral::{Thread, ThreadEvent};

pub const SHORT_LIFE: SignedDuration = SignedDuration::from_mins(5);
pub const LONG_LIFE: SignedDuration = SignedDuration::from_hours(1);

pub struct Expiry {
    pub at: Timestamp,
    pub tokens: u64,
    /// Over what reading them from the cache would have cost.
    pub lost: Usd,
}

pub fn expiries(thread: &Thread, tariffs: &Tariffs) -> Vec<Expiry> {
    let mut found = Vec::new();
    let mut life = SHORT_LIFE;
    let mut last: Option<(Timestamp, &str, &Usage)> = None;
    for entry in &thread.entries {
        if entry.event == ThreadEvent::Compaction {
            last = None;
        }
        let Some((call, at)) = entry.call().zip(entry.at) else { continue };
        let Some(usage) = &call.usage else { continue };
        if let Some((then, model, before)) = last.replace((at, &call.model, usage))
            && !entry.copied
            && model == call.model
            && at.duration_since(then) > life
        {
            let cached = before.tokens.cache_read.saturating_add(before.tokens.cache_write);
            let tokens = cached.min(usage.tokens.prompt()).saturating_sub(usage.tokens.cache_read);
            let cost = |usage: &Usage| tariffs.cost(model, Some(at), usage).unwrap_or_default();
            found.extend((tokens > 0).then(|| Expiry {
                at,
                tokens,
                lost: cost(usage) - cost(&warm(usage, tokens)),
            }));
        }
        if usage.tokens.cache_write > 0 {
            life = if usage.cache_write_1h > 0 { LONG_LIFE } else { SHORT_LIFE };
        }
    }
    found
}

/// The same call, had `tokens` more been read from the cache.
fn warm(usage: &Usage, tokens: u64) -> Usage {
    let mut warm = usage.clone();
    let rewritten = tokens.min(usage.tokens.cache_write);
    warm.tokens.cache_read += tokens;
    warm.tokens.cache_write -= rewritten;
    warm.tokens.input -= tokens - rewritten;
    warm
}
