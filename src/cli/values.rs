//! Reads the values of flags.

use crate::experiment::arm::{AgentKind, Provider};
use crate::experiment::id::JobId;
use crate::experiment::money::Usd;
use crate::trial::agent::description::known_agents;

pub fn provider(typed: &str) -> Result<Provider, String> {
    let known = typed.parse().ok().filter(|it| !matches!(it, Provider::Custom(_)));
    known.ok_or_else(|| format!("use one of: {}", Provider::KNOWN.join(", ")))
}

pub fn agent(typed: &str) -> Result<AgentKind, String> {
    let all = known_agents();
    let names: Vec<_> = all.iter().map(AgentKind::name).collect();
    let known = typed.parse().ok().filter(|kind| all.contains(kind));
    known.ok_or_else(|| format!("use one of: {}", names.join(", ")))
}

pub fn dollars(typed: &str) -> Result<Usd, &'static str> {
    let amount = typed.trim_start_matches('$').parse().ok().and_then(Usd::from_dollars);
    amount.ok_or("give an amount of dollars from 0 to 1000000, such as 12.50")
}

pub fn budget(typed: &str) -> Result<Usd, &'static str> {
    Some(dollars(typed)?).filter(|amount| *amount > Usd::ZERO).ok_or("a budget must be above 0")
}

pub fn workers(typed: &str) -> Result<usize, &'static str> {
    typed
        .parse()
        .ok()
        .filter(|count| (1..=256).contains(count))
        .ok_or("give a number from 1 to 256")
}

pub fn job_id(typed: &str) -> Result<JobId, hex::FromHexError> {
    <[u8; 10] as hex::FromHex>::from_hex(typed).map(|bytes| hex::encode(bytes).into())
}

pub fn ratio(typed: &str) -> Result<f64, &'static str> {
    typed
        .parse()
        .ok()
        .filter(|ratio| *ratio > 0.0 && *ratio <= 1.0)
        .ok_or("give a ratio above 0 and at most 1")
}
