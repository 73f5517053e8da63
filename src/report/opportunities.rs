//! Savings besides the choice of policy, each with the attempts that show it.

use super::document::{AttemptRow, Opportunity};
use super::policies::percent;
use super::profile::Profile;
use super::waste::{self, LEAST_SUPPORT};
use crate::experiment::id::JobId;
use crate::experiment::money::Usd;
use crate::search::tally::quotient;

pub fn opportunities(
    job: &JobId,
    attempts: &[AttemptRow],
    profiles: &[Option<Profile>],
) -> Vec<Opportunity> {
    let graded: Vec<&AttemptRow> =
        attempts.iter().filter(|row| row.success.is_some() && row.fault.is_none()).collect();
    let total = graded.iter().map(|row| row.cost_usd).sum::<Usd>().dollars();
    let share = |amount: Usd| percent(quotient(amount.dollars(), total).unwrap_or(0.0));
    let failures = graded.iter().filter(|row| row.success == Some(false)).count();
    let find =
        |kind, shows: &dyn Fn(&AttemptRow) -> bool, message: &dyn Fn(&[&AttemptRow]) -> String| {
            let rows: Vec<&AttemptRow> = graded.iter().copied().filter(|row| shows(row)).collect();
            let attempts = rows.iter().map(|row| row.id.clone()).collect();
            (rows.len() >= LEAST_SUPPORT).then(|| Opportunity {
                kind,
                message: message(&rows),
                attempts,
            })
        };
    let missed = find(
        "missed-failures",
        &|row| row.success == Some(false) && row.visible_passed == Some(true),
        &|rows| {
            format!(
                "{} of {failures} failures passed the project's own tests. Stronger tests would catch them, so that a better model could take over.",
                rows.len()
            )
        },
    );
    let side = find(
        "side-models",
        &|row| row.side_cost_usd.nanos() > row.cost_usd.nanos() / 10,
        &|rows| {
            let cost = share(rows.iter().map(|row| row.side_cost_usd).sum());
            format!(
                "{cost} of the cost went to other models than the one on trial, such as {}. Look at the models that subagents name.",
                rows[0].side_models.join(" and ")
            )
        },
    );
    let uncached = |row: &AttemptRow| {
        row.requests >= Some(5)
            && row.tokens.is_some_and(|tokens| {
                tokens.prompt() > 50_000 && tokens.cache_read < tokens.prompt() / 4
            })
    };
    let cache = find("cold-cache", &uncached, &|rows| {
        format!(
            "{} long attempts read under a quarter of their input from the cache. A gateway may be dropping the cache marks.",
            rows.len()
        )
    });
    let limits = find("over-limit", &|row| row.ending == "over-limit", &|rows| {
        format!(
            "{} attempts ran into a limit and took {} of the cost, for nothing. A cap hands such work over sooner.",
            rows.len(),
            share(rows.iter().map(|row| row.cost_usd).sum())
        )
    });
    [missed, side, cache, limits]
        .into_iter()
        .flatten()
        .chain(waste::opportunities(job, attempts, profiles))
        .collect()
}
