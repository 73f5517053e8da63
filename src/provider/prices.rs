//! What one model charges, and the cost of a request's usage.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::experiment::bill::{Tokens, Usage};
use crate::experiment::money::Usd;

/// The modifier for inference that is kept in one region.
pub const REGIONAL: &str = "regional";
pub const WEB_SEARCH: &str = "web_search";
/// Costs only the tokens that it brings.
pub const WEB_FETCH: &str = "web_fetch";

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rates {
    pub input_usd: Usd,
    pub output_usd: Usd,
    pub cache_read_usd: Usd,
    pub cache_write_usd: Usd,
    /// Anthropic's cache of one hour, and OpenAI's of twelve.
    pub cache_write_1h_usd: Usd,
}

impl Rates {
    /// A cache price that is not stated is never free: reads and writes cost what input does, and
    /// where writes cost extra, long ones cost twice the input.
    pub fn completed(input: Usd, output: Usd, read: Option<Usd>, write: Option<Usd>) -> Self {
        let write = write.unwrap_or(input);
        Self {
            input_usd: input,
            output_usd: output,
            cache_read_usd: read.unwrap_or(input),
            cache_write_usd: write,
            cache_write_1h_usd: if write > input { write.max(input + input) } else { input },
        }
    }

    /// Rounded up to a nano-dollar.
    pub fn cost(&self, tokens: Tokens, cache_write_1h: u64) -> Usd {
        let long = cache_write_1h.min(tokens.cache_write);
        let counts =
            [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write - long, long];
        let millionths = counts.iter().zip(self.all()).map(|(&n, r)| n as u128 * r.nanos() as u128);
        let nanos = millionths.fold(0, u128::saturating_add).div_ceil(1_000_000);
        Usd::from_nanos(nanos.try_into().unwrap_or(i64::MAX))
    }

    fn all(&self) -> [Usd; 5] {
        let Self { input_usd, output_usd, cache_read_usd, cache_write_usd, .. } = *self;
        [input_usd, output_usd, cache_read_usd, cache_write_usd, self.cache_write_1h_usd]
    }

    fn scaled(&self, factors: [f64; 5]) -> Self {
        let [input_usd, output_usd, cache_read_usd, cache_write_usd, cache_write_1h_usd] =
            std::array::from_fn(|index| times(self.all()[index], factors[index]));
        Self { input_usd, output_usd, cache_read_usd, cache_write_usd, cache_write_1h_usd }
    }
}

pub fn times(amount: Usd, factor: f64) -> Usd {
    Usd::from_nanos((amount.nanos() as f64 * factor).round() as i64)
}

/// The rates for the whole of a request whose prompt is longer than `above_tokens`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tier {
    pub above_tokens: u64,
    #[serde(flatten)]
    pub rates: Rates,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tariff {
    #[serde(flatten)]
    pub rates: Rates,
    /// From shortest to longest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Tier>,
}

impl Tariff {
    fn rates_for(&self, prompt: u64) -> &Rates {
        let tier = self.tiers.iter().rfind(|tier| prompt > tier.above_tokens);
        tier.map_or(&self.rates, |tier| &tier.rates)
    }

    fn scaled(&self, factors: [f64; 5]) -> Self {
        let scale = |tier: &Tier| Tier { rates: tier.rates.scaled(factors), ..*tier };
        Self { rates: self.rates.scaled(factors), tiers: self.tiers.iter().map(scale).collect() }
    }
}

/// All of a model's prices from one day on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Prices {
    pub since: Option<Date>,
    pub standard: Tariff,
    /// Service tiers and fast modes.
    pub modes: BTreeMap<String, Tariff>,
    /// Per call.
    pub tools_usd: BTreeMap<String, Usd>,
    /// What inference in one region costs over the global price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regional: Option<f64>,
}

impl Prices {
    /// `None` if a mode or a tool that was used has no price.
    pub fn cost(&self, usage: &Usage) -> Option<Usd> {
        let rates = self.rates(usage.tokens.prompt(), &usage.modifiers)?;
        let rates = rates.scaled([self.region_factor(&usage.modifiers); 5]);
        let mut total = rates.cost(usage.tokens, usage.cache_write_1h);
        for (tool, &calls) in usage.server_tools.iter().filter(|(_, calls)| **calls > 0) {
            let free = (tool == WEB_FETCH).then_some(Usd::ZERO);
            total += times(self.tools_usd.get(tool).copied().or(free)?, calls as f64);
        }
        Some(total)
    }

    fn rates(&self, prompt: u64, modifiers: &[String]) -> Option<Rates> {
        let mut modes = modifiers.iter().filter(|modifier| *modifier != REGIONAL);
        let tariff = match (modes.next(), modes.next()) {
            (None, _) => &self.standard,
            (Some(mode), None) => self.modes.get(mode)?,
            _ => return None,
        };
        Some(*tariff.rates_for(prompt))
    }

    fn region_factor(&self, modifiers: &[String]) -> f64 {
        let regional = modifiers.iter().any(|modifier| modifier == REGIONAL);
        self.regional.filter(|_| regional).unwrap_or(1.0)
    }

    /// With other standard rates. Long contexts and modes keep their proportion to these.
    pub fn restated(&self, rates: Rates) -> Self {
        let new = rates.all();
        let old = self.standard.rates.all();
        let mut prices = self.scaled(std::array::from_fn(|index| match old[index].nanos() {
            0 => 1.0,
            nanos => new[index].nanos() as f64 / nanos as f64,
        }));
        prices.standard.rates = rates;
        prices
    }

    pub fn multiplied(&self, factor: f64) -> Self {
        let mut prices = self.scaled([factor; 5]);
        prices.tools_usd.values_mut().for_each(|price| *price = times(*price, factor));
        prices
    }

    fn scaled(&self, factors: [f64; 5]) -> Self {
        let modes = self.modes.iter().map(|(name, mode)| (name.clone(), mode.scaled(factors)));
        Self { standard: self.standard.scaled(factors), modes: modes.collect(), ..self.clone() }
    }
}
