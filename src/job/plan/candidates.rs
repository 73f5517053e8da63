//! The models to try beside a project's teacher.

use anyhow::Result;

use crate::experiment::problem::Problem;
use crate::project::open::Project;
use crate::provider::discovery::{self, TYPICAL_MIX, price_ratio};
use crate::provider::endpoint::Endpoint;
use crate::provider::price_book::PriceBook;
use crate::runtime::environment::Environment;

const USUAL_CANDIDATES: usize = 4;

/// A model as the lineup needs to know it.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub model: String,
    /// The effort that the user named for it.
    pub effort: Option<String>,
    /// Those that it takes, from least to most.
    pub efforts: Vec<String>,
    /// False for a model of no family that we know, whose `efforts` are a guess.
    pub known: bool,
    pub price_ratio: f64,
}

pub struct Models {
    pub teacher: Candidate,
    pub candidates: Vec<Candidate>,
    pub warnings: Vec<String>,
}

/// `added` are models named on the command line.
pub async fn models(
    project: &Project,
    prices: &PriceBook,
    added: &[String],
    environment: &Environment,
) -> Result<Models> {
    let (providers, teacher) = (&project.config.providers, &project.teacher);
    let allowed = &project.provider_section().allowed_models;
    let describe =
        |model: &str, effort: Option<String>| candidate(prices, model, effort, &teacher.model);
    let mut found = Models {
        teacher: describe(&teacher.model, teacher.effort.clone().map(|effort| effort.0))?,
        candidates: Vec::new(),
        warnings: Vec::new(),
    };
    let in_file = providers
        .roles
        .candidates
        .iter()
        .map(|role| (&role.model, role.effort.clone().map(|effort| effort.0)));
    for (model, effort) in added.iter().map(|model| (model, None)).chain(in_file) {
        let named = describe(model, effort)?;
        if named.price_ratio > 1.0 {
            let dearer = format!("{model} is dearer than the teacher, {}", teacher.model);
            if !allowed.contains(model) {
                let help = format!(
                    "to try it all the same, list it in providers.{}.allowedModels",
                    project.provider()
                );
                return Err(Problem::input(dearer).help(help).into());
            }
            found.warnings.push(format!("{dearer}, so it can save only by using fewer tokens"));
        }
        found.candidates.push(named);
    }
    if providers.discovers() {
        let settings = providers.model_discovery.as_ref();
        let offered =
            match settings.is_some_and(|settings| settings.refresh_from_provider != Some(false)) {
                true => offered_models(project, environment, &mut found.warnings).await,
                false => None,
            };
        let most = settings.map_or(allowed.len().max(USUAL_CANDIDATES), |settings| {
            settings.max_candidates.unwrap_or(USUAL_CANDIDATES)
        });
        for model in
            discovery::candidates(prices, &teacher.model, offered.as_deref(), allowed, most)?
        {
            if found.candidates.iter().all(|named| named.model != model) {
                found.candidates.push(describe(&model, None)?);
            }
        }
    }
    Ok(found)
}

fn candidate(
    prices: &PriceBook,
    model: &str,
    effort: Option<String>,
    teacher: &str,
) -> Result<Candidate> {
    let (efforts, known) =
        prices.model(model).map(|model| (model.efforts.clone(), model.rank.is_some()))?;
    if let Some(effort) =
        effort.as_ref().filter(|effort| !efforts.is_empty() && !efforts.contains(effort))
    {
        let help = format!("use one of: {}", efforts.join(", "));
        return Err(Problem::input(format!("{model} doesn't take the effort `{effort}`"))
            .help(help)
            .into());
    }
    Ok(Candidate {
        model: model.to_owned(),
        effort,
        efforts,
        known,
        price_ratio: price_ratio(prices, model, teacher, TYPICAL_MIX)?,
    })
}

async fn offered_models(
    project: &Project,
    environment: &Environment,
    warnings: &mut Vec<String>,
) -> Option<Vec<String>> {
    let listed = match Endpoint::new(project.provider(), &*environment.keys) {
        Ok(endpoint) => endpoint.list_models().await,
        Err(error) => Err(error),
    };
    let warn = |error: &anyhow::Error| {
        warnings.push(format!(
            "the candidates come from the catalog, not from the provider's list: {error:#}"
        ));
    };
    listed.inspect_err(warn).ok()
}
