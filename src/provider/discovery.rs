//! Which models are worth trying.

use anyhow::Result;

use super::catalog::Model;
use super::price_book::PriceBook;
use crate::experiment::bill::Tokens;
use crate::experiment::money::Usd;

/// A million tokens, in the mix that is typical of coding agents.
pub const TYPICAL_MIX: Tokens =
    Tokens { input: 1_000, output: 4_000, cache_read: 930_000, cache_write: 65_000 };

struct Candidate {
    /// The name that the endpoint knows it by.
    name: String,
    rank: Option<f64>,
    price: Usd,
}

impl Candidate {
    fn beats(&self, other: &Self) -> bool {
        let (Some(rank), Some(other_rank)) = (self.rank, other.rank) else { return false };
        rank >= other_rank
            && self.price <= other.price
            && (rank > other_rank || self.price < other.price)
    }
}

/// The names of models cheaper than the teacher, the closest in rank first. `offered` is the
/// provider's own list, if it could be read; `allowed` is empty when every model is.
pub fn candidates(
    prices: &PriceBook,
    teacher: &str,
    offered: Option<&[String]>,
    allowed: &[String],
    most: usize,
) -> Result<Vec<String>> {
    let teacher = prices.model(teacher)?;
    let allowed_models: Vec<&Model> =
        allowed.iter().map(|name| prices.model(name)).collect::<Result<_>>()?;
    // The user's own names come first, then a gateway's.
    let names = allowed.iter().chain(prices.aliases.keys());
    let names = names.chain(prices.models.iter().map(|model| &model.id));
    let names = names.filter(|name| offered.is_none_or(|offered| offered.contains(name)));
    let mut seen = vec![&teacher.id];
    let mut cheaper = Vec::new();
    for name in names.chain(offered.unwrap_or_default()) {
        let Ok(model) = prices.model(name) else { continue };
        let wanted = match allowed {
            [] => model.rank.is_some(),
            _ => allowed_models.iter().any(|allowed| allowed.id == model.id),
        };
        let price = price(model, TYPICAL_MIX);
        if wanted && !seen.contains(&&model.id) && price < self::price(teacher, TYPICAL_MIX) {
            seen.push(&model.id);
            cheaper.push(Candidate { name: name.clone(), rank: model.rank, price });
        }
    }
    Ok(choose(&cheaper, teacher.rank, most))
}

fn choose(cheaper: &[Candidate], teacher_rank: Option<f64>, most: usize) -> Vec<String> {
    let unbeaten = |one: &&Candidate| !cheaper.iter().any(|other| other.beats(one));
    let mut kept: Vec<&Candidate> = cheaper.iter().filter(unbeaten).collect();
    // To rank above the teacher is as close as can be.
    let closeness = |one: &Candidate| one.rank.unwrap_or(0.0).min(teacher_rank.unwrap_or(f64::MAX));
    kept.sort_by(|a, b| closeness(b).total_cmp(&closeness(a)).then(a.price.cmp(&b.price)));
    let cheapest = (0..kept.len()).min_by_key(|&index| kept[index].price);
    if let Some(cheapest) = cheapest.filter(|&index| index >= most && most > 1) {
        kept.swap(most - 1, cheapest);
    }
    kept.into_iter().take(most).map(|one| one.name.clone()).collect()
}

/// A model's price over the teacher's, on a mix of tokens spread over ordinary requests.
pub fn price_ratio(prices: &PriceBook, model: &str, teacher: &str, mix: Tokens) -> Result<f64> {
    let (own, teachers) = (price(prices.model(model)?, mix), price(prices.model(teacher)?, mix));
    Ok(if own == teachers { 1.0 } else { own.dollars() / teachers.dollars() })
}

fn price(model: &Model, mix: Tokens) -> Usd {
    model.current_prices().standard.rates.cost(mix, 0)
}
