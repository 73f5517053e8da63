//! The rules between the keys of `loop.yaml`.

use std::path::{Component, Path};

use super::config::Config;
use super::providers::Role;
use super::yaml::YamlFile;
use crate::experiment::arm::{AgentKind, Provider};
use crate::experiment::money::Usd;
use crate::experiment::problem::Problem;

/// Of each of efforts, tool variants and context variants.
const MOST_VARIANTS: usize = 20;
const MOST_CANDIDATES: usize = 50;
const MOST_TIMEOUT_MS: u64 = 7 * 24 * 3_600_000;

/// Returns the teacher, which every valid file has.
pub fn validate(config: &Config, file: &YamlFile) -> Result<Role, Problem> {
    let require = |holds: bool, key: &str, message: &str| {
        if holds { Ok(()) } else { Err(file.problem(key, message)) }
    };
    require(config.version == 1, "version", "must be 1: this loopgauge knows no other")?;
    numbers(config, &require)?;
    config.weave.fault().map_or(Ok(()), |fault| require(false, "weave.guidance", &fault))?;
    let teacher = config.providers.teacher().ok_or_else(|| {
        file.problem("providers", "names no teacher")
            .help("add `modelDiscovery: { current: { provider: anthropic, model: MODEL } }`")
    })?;
    roles(config, teacher, &require)?;
    agent(config, teacher.provider.0, &require)?;
    for (name, variant) in &config.optimization.context_variants {
        for path in variant.remove.iter().chain(variant.replace.keys()).chain(variant.cut.keys()) {
            let key = format!("optimization.contextVariants.{name}");
            require(
                stays_inside(Path::new(path)),
                &key,
                &format!("names `{path}`, which is not inside the project"),
            )?;
        }
    }
    Ok(teacher.clone())
}

type Require<'a> = &'a dyn Fn(bool, &str, &str) -> Result<(), Problem>;

fn numbers(config: &Config, require: Require) -> Result<(), Problem> {
    let (quality, search) = (&config.quality, &config.optimization);
    let gate = quality.minimum_baseline_ratio;
    require(
        gate > 0.0 && gate <= 1.0,
        "quality.minimumBaselineRatio",
        &format!("must be above 0 and at most 1, not {gate}"),
    )?;
    let (weights, similarity) = (&quality.weights, &quality.similarity_weights);
    let weights =
        [weights.functional, weights.requirements, weights.regression, weights.static_analysis];
    let similarity = [similarity.behavior, similarity.structure, similarity.text];
    for (key, weights) in
        [("quality.weights", &weights[..]), ("quality.similarityWeights", &similarity[..])]
    {
        let sum: f64 = weights.iter().sum();
        require(weights.iter().all(|weight| *weight >= 0.0), key, "can't be negative")?;
        require((sum - 100.0).abs() < 1e-3, key, &format!("add up to {sum}, not 100"))?;
    }
    for (key, positive) in [
        ("optimization.budgetUsd", search.budget_usd > Usd::ZERO),
        ("optimization.perRunBudgetUsd", search.per_run_budget_usd != Some(Usd::ZERO)),
        ("optimization.baselineRepetitions", search.baseline_repetitions > 0),
        ("optimization.maxIterations", search.max_iterations > 0),
        ("optimization.noImprovementLimit", search.no_improvement_limit > 0),
    ] {
        require(positive, key, "must be above 0")?;
    }
    for (key, timeout) in [
        ("project.commandTimeoutMs", config.project.command_timeout_ms),
        ("agent.timeoutMs", config.agent.timeout_ms),
    ] {
        require(
            (1..=MOST_TIMEOUT_MS).contains(&timeout),
            key,
            "must be above 0, and at most a week",
        )?;
    }
    for (key, count) in [
        ("optimization.reasoningEfforts", search.reasoning_efforts.as_ref().map_or(0, Vec::len)),
        ("optimization.toolVariants", search.tool_variants.len()),
        ("optimization.contextVariants", search.context_variants.len()),
    ] {
        require(
            count <= MOST_VARIANTS,
            key,
            &format!("has {count} entries; the limit is {MOST_VARIANTS}"),
        )?;
    }
    require(!search.shapes.is_empty(), "optimization.shapes", "is empty, so nothing could be tried")
}

fn roles(config: &Config, teacher: &Role, require: Require) -> Result<(), Problem> {
    let providers = &config.providers;
    let provider = teacher.provider.0;
    let allowed = &providers.allowed_providers;
    require(
        allowed.is_empty() || allowed.contains(&teacher.provider),
        "providers.allowedProviders",
        &format!("lacks the teacher's provider, {provider}"),
    )?;
    if let Some(discovery) = &providers.model_discovery {
        let most = discovery.max_candidates.unwrap_or(1);
        require(
            (1..=MOST_CANDIDATES).contains(&most),
            "providers.modelDiscovery.maxCandidates",
            &format!("must be from 1 to {MOST_CANDIDATES}"),
        )?;
        let same = discovery.current.provider == teacher.provider
            && discovery.current.model == teacher.model;
        require(
            same,
            "providers.roles.teacher",
            "is not the model in providers.modelDiscovery.current",
        )?;
    }
    let section = providers.section(provider);
    let multiplier = section.price_multiplier.unwrap_or(1.0);
    require(
        multiplier > 0.0 && multiplier <= 100.0,
        &format!("providers.{provider}.priceMultiplier"),
        "must be above 0, and at most 100",
    )?;
    require(
        providers.candidates().len() <= MOST_CANDIDATES,
        "providers.roles.candidates",
        &format!("has more than {MOST_CANDIDATES} entries"),
    )?;
    let candidates = providers.candidates().iter().map(|role| ("providers.roles.candidates", role));
    for (key, role) in
        candidates.chain(providers.roles.judge.iter().map(|role| ("providers.roles.judge", role)))
    {
        let other = role.provider.0;
        require(
            other == provider,
            key,
            &format!("names {} of {other}, but the teacher's provider is {provider}", role.model),
        )?;
        let listed =
            section.allowed_models.is_empty() || section.allowed_models.contains(&role.model);
        require(
            listed,
            key,
            &format!("names {}, which is not in providers.{provider}.allowedModels", role.model),
        )?;
    }
    Ok(())
}

fn agent(config: &Config, provider: Provider, require: Require) -> Result<(), Problem> {
    match config.agent.kind.map(|kind| kind.0) {
        Some(AgentKind::Command) => require(
            !config.agent.command.is_empty(),
            "agent.kind",
            "is `command`, so agent.command must name a program",
        ),
        Some(AgentKind::Api) => require(
            config.agent.command.is_empty(),
            "agent.command",
            "has no use with the `api` agent",
        ),
        Some(kind) => require(
            kind == provider.usual_agent(),
            "agent.kind",
            &format!("is {kind}, which can't run the models of {provider}"),
        ),
        None => Ok(()),
    }
}

fn stays_inside(path: &Path) -> bool {
    let parts = || path.components().filter(|part| *part != Component::CurDir);
    parts().next().is_some()
        && parts().all(|part| matches!(part, Component::Normal(name) if name != ".git"))
}
