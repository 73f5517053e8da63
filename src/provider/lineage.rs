//! What the catalog tells the search about an arm that has not run. Pure.

use super::catalog::names::ModelFamily;
use super::catalog::{Model, find, rank};
use super::discovery::{TYPICAL_MIX, ratio_of_prices};
use crate::search::efforts::Effort;
use crate::search::space::Lineage;

/// Of `model` at `effort`, beside the teacher's model. One that `models` lacks has no price, and
/// is known only as far as its name tells.
pub fn lineage(models: &[Model], model: &str, effort: Option<&str>, teacher: &str) -> Lineage {
    let listed = |name| find(models, name).map(|index| &models[index]);
    let own = listed(model);
    let id = own.map_or(model, |own| &own.id);
    let rank = own.map_or_else(|| rank(id), |own| own.rank);
    let ratio = |(own, teacher)| ratio_of_prices(own, teacher, TYPICAL_MIX);
    // Beside a free teacher the ratio is infinite, which a stored plan can't hold.
    let price_ratio = own.zip(listed(teacher)).map(ratio).filter(|ratio| ratio.is_finite());
    Lineage {
        price_ratio,
        model: Some(id.to_owned()),
        family: rank.and(ModelFamily::of(id)).map(|it| it.family),
        rank,
        effort: effort.map(str::to_owned),
        ..Lineage::default()
    }
}

/// Of an arm of a table, beside the teacher's arm. Only a name like `MODEL@EFFORT` tells anything.
pub fn lineage_of_name(models: &[Model], arm: &str, teacher: &str) -> Lineage {
    let (arm, teacher) = (arm.to_lowercase(), teacher.to_lowercase());
    let Some((model, effort)) = model_and_effort(&arm) else { return Lineage::default() };
    let teacher = model_and_effort(&teacher).map_or("", |(model, _)| model);
    lineage(models, model, Some(effort), teacher)
}

fn model_and_effort(name: &str) -> Option<(&str, &str)> {
    let (model, effort) = name.rsplit_once('@')?;
    let (model, effort) = (model.trim(), effort.trim());
    (!model.is_empty() && Effort::named(effort).is_some()).then_some((model, effort))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::provider::catalog::Catalog;

    fn named(arm: &str) -> Lineage {
        lineage_of_name(&Catalog::built_in().models, arm, "claude-opus-4-8@high")
    }

    #[test]
    fn a_listed_model_has_its_family_rank_and_price_under_any_spelling() {
        let expected = Lineage {
            price_ratio: Some(0.4),
            model: Some("claude-sonnet-5".into()),
            family: Some("claude-sonnet".into()),
            rank: Some(86.0),
            effort: Some("low".into()),
            ..Lineage::default()
        };
        assert_eq!(named("claude-sonnet-5@low"), expected);
        assert_eq!(named("Anthropic/Claude-Sonnet-5@Low"), expected);
    }

    #[test]
    fn an_unlisted_model_has_only_what_its_name_tells() {
        let newer = named("claude-sonnet-6@max");
        assert_eq!((newer.rank, newer.price_ratio), (Some(91.0), None));
        let (model, effort) = (Some("llama-4".into()), Some("low".into()));
        assert_eq!(named("llama-4@low"), Lineage { model, effort, ..Lineage::default() });
    }

    #[test]
    fn any_other_name_tells_nothing() {
        for name in ["claude-sonnet-5", "claude-haiku-4-5@20251001", "big@low+verify", "@low", ""] {
            assert_eq!(named(name), Lineage::default(), "{name}");
        }
    }
}
