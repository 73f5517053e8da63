//! Which models are worth trying.

use anyhow::Result;

use super::catalog::Model;
use super::catalog::names::ModelFamily;
use super::price_book::PriceBook;
use crate::experiment::bill::Tokens;
use crate::experiment::money::Usd;

/// A million tokens, in the mix that is typical of coding agents.
pub const TYPICAL_MIX: Tokens =
    Tokens { input: 1_000, output: 4_000, cache_read: 930_000, cache_write: 65_000 };

/// A lower effort and fewer steps make up for a dearer token, but not for one this much dearer.
const DEAREST_RATIO: f64 = 10.0;

struct Candidate<'a> {
    /// The name that the endpoint knows it by.
    name: &'a str,
    model: &'a Model,
    price: Usd,
}

impl<'a> Candidate<'a> {
    fn new(name: &'a str, model: &'a Model) -> Self {
        Self { name, model, price: price(model, TYPICAL_MIX) }
    }

    fn beats(&self, other: &Self) -> bool {
        let Some((rank, other_rank)) = self.model.rank.zip(other.model.rank) else { return false };
        let rests_on_a_guess =
            self.model.assumed_from.is_some() && other.model.assumed_from.is_none();
        !rests_on_a_guess
            && rank >= other_rank
            && self.price <= other.price
            && (rank > other_rank || self.price < other.price)
    }

    /// Ranks are surer within a family than between two.
    fn supersedes(&self, other: &Self) -> bool {
        let family = |one: &Self| ModelFamily::of(&one.model.id).map(|it| it.family);
        self.beats(other) && family(self) == family(other)
    }
}

/// The names of the models that could cost less per success than the teacher, the likeliest first.
/// `offered` is the provider's own list, if it could be read; `allowed` is empty when every model is.
pub fn candidates(
    prices: &PriceBook,
    teacher: &str,
    offered: Option<&[String]>,
    allowed: &[String],
    most: usize,
) -> Result<Vec<String>> {
    let teacher = Candidate::new(teacher, prices.model(teacher)?);
    let allowed_models: Vec<&Model> =
        allowed.iter().map(|name| prices.model(name)).collect::<Result<_>>()?;
    // The user's own names come first, then a gateway's.
    let names = allowed.iter().chain(prices.aliases.keys());
    let names = names.chain(prices.models.iter().map(|model| &model.id));
    let names = names.filter(|name| offered.is_none_or(|offered| offered.contains(name)));
    let mut seen = vec![&teacher.model.id];
    let mut found = Vec::new();
    for name in names.chain(offered.unwrap_or_default()) {
        let Ok(model) = prices.model(name) else { continue };
        let wanted = match allowed {
            [] => model.rank.is_some(),
            _ => allowed_models.iter().any(|allowed| allowed.id == model.id),
        };
        let could_save = ratio_of_prices(model, teacher.model, TYPICAL_MIX) <= DEAREST_RATIO;
        if wanted && could_save && !seen.contains(&&model.id) {
            seen.push(&model.id);
            found.push(Candidate::new(name, model));
        }
    }
    let is_current =
        |one: &&Candidate| !found.iter().chain([&teacher]).any(|other| other.supersedes(one));
    let kept = found.iter().filter(|one| !allowed.is_empty() || is_current(one)).collect();
    Ok(likeliest(kept, &teacher, most))
}

/// Those that none beats on both rank and price, and then the others. The cheapest has a place.
fn likeliest(mut kept: Vec<&Candidate>, teacher: &Candidate, most: usize) -> Vec<String> {
    let all = kept.clone();
    let is_beaten = |one: &Candidate| all.iter().chain([&teacher]).any(|other| other.beats(one));
    let rank = |one: &Candidate| one.model.rank.unwrap_or(0.0);
    // To rank above the teacher is as close as can be.
    let closeness = |one: &Candidate| rank(one).min(teacher.model.rank.unwrap_or(f64::MAX));
    kept.sort_by(|a, b| {
        (is_beaten(a).cmp(&is_beaten(b)))
            .then(closeness(b).total_cmp(&closeness(a)))
            .then(a.price.cmp(&b.price))
            .then(rank(b).total_cmp(&rank(a)))
    });
    let cheapest = (0..kept.len()).min_by_key(|&index| kept[index].price);
    if let Some(cheapest) = cheapest.filter(|&index| index >= most && most > 1) {
        kept.swap(most - 1, cheapest);
    }
    kept.into_iter().take(most).map(|one| one.name.to_owned()).collect()
}

/// A model's price over the teacher's, on a mix of tokens spread over ordinary requests.
pub fn price_ratio(prices: &PriceBook, model: &str, teacher: &str, mix: Tokens) -> Result<f64> {
    Ok(ratio_of_prices(prices.model(model)?, prices.model(teacher)?, mix))
}

pub fn ratio_of_prices(model: &Model, teacher: &Model, mix: Tokens) -> f64 {
    let (own, teachers) = (price(model, mix), price(teacher, mix));
    if own == teachers { 1.0 } else { own.dollars() / teachers.dollars() }
}

pub fn price(model: &Model, mix: Tokens) -> Usd {
    model.current_prices().standard.rates.cost(mix, 0)
}
