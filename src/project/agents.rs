//! The agents that a project names, and whether each can run what it is given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::config::Config;
use super::providers::Role;
use super::yaml::{YamlFile, suggestion};
use crate::experiment::arm::{AgentKind, SettingsVariant};
use crate::experiment::problem::Problem;
use crate::trial::agent::description::{Description, known_agents};
use crate::trial::order::AgentSetup;

const VARIANTS: &str = "optimization.settingsVariants";

pub fn agent_of(config: &Config, role: &Role) -> AgentKind {
    let named = role.agent.or(config.agent.kind.map(|kind| kind.0));
    named.unwrap_or(config.providers.wire(role.provider.0).usual_agent())
}

/// The teacher's, then the other candidates'. `locate` finds a path of the user's.
pub fn agent_setups(
    config: &Config,
    teacher: &Role,
    file: &YamlFile,
    locate: &dyn Fn(&Path) -> PathBuf,
) -> Result<Vec<AgentSetup>> {
    let mut setups: Vec<AgentSetup> = Vec::new();
    let candidates = config.providers.candidates().iter();
    for role in [teacher].into_iter().chain(candidates) {
        let kind = agent_of(config, role);
        if setups.iter().all(|setup| setup.kind != kind) {
            setups.push(setup(config, kind, setups.is_empty(), locate)?);
        }
        let setup = setups.iter().find(|setup| setup.kind == kind).expect("it was just added");
        check(config, role, role == teacher, setup, file)?;
    }
    Ok(setups)
}

fn setup(
    config: &Config,
    kind: AgentKind,
    is_teachers: bool,
    locate: &dyn Fn(&Path) -> PathBuf,
) -> Result<AgentSetup> {
    let listed = config.agents.get(&kind).cloned().unwrap_or_default();
    let own = Some(&config.agent).filter(|_| is_teachers);
    let command = own.map(|own| own.command.clone()).filter(|words| !words.is_empty());
    let settings = own.and_then(|own| own.settings.clone()).or(listed.settings);
    let read = |path: PathBuf| YamlFile::read(&locate(&path))?.parse::<Description>().map(Box::new);
    Ok(AgentSetup {
        kind,
        command: command.unwrap_or(listed.command),
        settings: settings.map(|path| locate(&path)),
        timeout_ms: config.agent.timeout_ms,
        own_description: listed.description.map(read).transpose()?,
    })
}

fn check(
    config: &Config,
    role: &Role,
    is_teacher: bool,
    setup: &AgentSetup,
    file: &YamlFile,
) -> Result<(), Problem> {
    let (kind, provider) = (setup.kind, role.provider.0);
    let (key, verb, command_key) = match is_teacher {
        true => ("agent.kind", "is", "agent.command".to_owned()),
        false => ("providers.roles.candidates", "runs", format!("agents.{kind}.command")),
    };
    let refuse = |why: String| file.problem(key, &format!("{verb} {why}"));
    let wire = config.providers.wire(provider);
    match setup.description() {
        _ if kind == AgentKind::Api && !setup.command.is_empty() => {
            Err(file.problem(&command_key, "has no use with the `api` agent"))
        }
        _ if kind == AgentKind::Api => Ok(()),
        None => {
            let known: Vec<_> = known_agents().iter().map(AgentKind::to_string).collect();
            let nearest = suggestion(kind.name(), &known);
            Err(refuse(format!("`{kind}`, which is an unknown agent"))
                .help(format!("{nearest} (one of your own needs agents.{kind}.description)")))
        }
        Some(_) if setup.words().is_empty() => {
            Err(refuse(format!("`{kind}`, so {command_key} must name a program")))
        }
        Some(description) if !description.wires.contains(&wire) => {
            Err(refuse(format!("{kind}, which can't run the models of {provider}"))
                .help(format!("name one that can, such as `{}`", wire.usual_agent())))
        }
        Some(_) => Ok(()),
    }
}

/// For the teacher's agent. A name with nothing after it asks for the built-in one.
pub fn settings_variants(
    written: &BTreeMap<String, Option<Value>>,
    agent: &AgentSetup,
    file: &YamlFile,
) -> Result<Vec<SettingsVariant>, Problem> {
    let Some(settings) = agent.description().and_then(|it| it.settings.as_ref()) else {
        return Ok(Vec::new());
    };
    let variant = |(name, fragment): (&String, &Option<Value>)| {
        let key = format!("{VARIANTS}.{name}");
        let fragment = fragment.as_ref().or(settings.variants.get(name)).ok_or_else(|| {
            let built_in: Vec<_> = settings.variants.keys().collect();
            let problem =
                file.problem(&key, &format!("is empty, and not built in for {}", agent.kind));
            if built_in.is_empty() { problem } else { problem.help(suggestion(name, &built_in)) }
        })?;
        match settings.variant_fault(fragment) {
            Some(fault) => Err(file.problem(&key, &fault)),
            None => Ok(SettingsVariant { name: name.clone(), fragment: fragment.clone() }),
        }
    };
    written.iter().map(variant).collect()
}
