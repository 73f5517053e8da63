//! An arm as keys of a settings file, what of it no key can carry, and what would overrule them.

use serde_json::Value;

use super::edit::value_at;
use super::layers::{Layers, Scope, VARIABLES};
use crate::experiment::arm::{AgentKind, Arm, PromptVariant, Provider};

/// A key's parts, and its value.
pub type Setting = (Vec<String>, Value);

/// Adoption takes no tool away.
const DENIED_TOOLS: [&str; 2] = ["permissions", "deny"];
const BY_HAND: &str = ".loopgauge/generated/instructions.md";

/// `fragment` is the arm's, and `own` what the project's file holds now.
pub fn settings(fragment: &Value, own: &Value) -> Vec<Setting> {
    let mut settings = Vec::new();
    add_leaves(&[], fragment, &mut settings);
    settings.retain(|(key, _)| *key != DENIED_TOOLS);
    for (variable, setting) in VARIABLES {
        let key = vec!["env".to_owned(), variable.to_owned()];
        if value_at(own, &key).is_some() && value_at(fragment, &key).is_none() {
            settings.extend(fragment.get(setting).map(|value| (key, value.clone())));
        }
    }
    settings
}

fn add_leaves(key: &[String], value: &Value, leaves: &mut Vec<Setting>) {
    let Some(members) = value.as_object() else {
        return leaves.push((key.to_vec(), value.clone()));
    };
    for (name, member) in members {
        add_leaves(&[key, std::slice::from_ref(name)].concat(), member, leaves);
    }
}

/// Whether the agent, given only the model's name, would ask another provider than the arm did.
pub fn needs_another_login(arm: (AgentKind, Provider), teacher: (AgentKind, Provider)) -> bool {
    match arm {
        (agent, provider) if agent == teacher.0 => provider != teacher.1,
        (AgentKind::ClaudeCode, provider) => provider != Provider::Anthropic,
        (AgentKind::Codex, provider) => provider != Provider::OpenAi,
        _ => false,
    }
}

pub fn not_carried(arm: &Arm, fragment: &Value) -> Vec<String> {
    let mut left = Vec::new();
    if let Some(variant) = &arm.tools {
        left.push(format!(
            "It was measured with fewer tools, and adopting takes none away, so it may save less. `--tools {}` limits one session.",
            variant.tools.join(",")
        ));
    }
    if value_at(fragment, &DENIED_TOOLS).is_some() {
        left.push("Its `permissions.deny` would take tools away.".into());
    }
    if arm.prompt != PromptVariant::Plain {
        left.push(format!(
            "The prompt variant `{}` adds words to each request: see {BY_HAND}.",
            arm.prompt.name()
        ));
    }
    if let Some(variant) = &arm.context {
        left.push(format!(
            "The context variant `{}` changes instruction files: see {BY_HAND}.",
            variant.name
        ));
    }
    left
}

/// What would keep the project's file from taking effect on this machine.
pub fn overruled(arm: &Arm, settings: &[Setting], layers: &Layers) -> Vec<String> {
    let mut reasons = Vec::new();
    if !layers.is_trusted {
        reasons.push("Codex ignores a project's settings until you trust the project. It asks when you start it there.".into());
    }
    let is_set = |key: &[String]| settings.iter().any(|(own, _)| own == key);
    for layer in layers.layers.iter().filter(|layer| layer.scope != Scope::Project) {
        for (key, value) in settings {
            let same = Some(key.clone()).filter(|_| layer.scope == Scope::Local);
            let variable = VARIABLES.iter().find(|(_, setting)| *key == [*setting]);
            let variable = variable.map(|(name, _)| vec!["env".into(), name.to_string()]);
            for rival in same.into_iter().chain(variable.filter(|it| !is_set(it))) {
                let theirs = value_at(&layer.settings, &rival);
                if theirs.is_some_and(|theirs| theirs != value && theirs != "") {
                    reasons.push(format!(
                        "{} sets `{}`, which wins over this file.",
                        layer.name,
                        rival.join(".")
                    ));
                }
            }
        }
    }
    // The job saw the project's file, but not this person's.
    if let Some((effort, layer)) = layers.effort(&arm.model)
        && arm.effort.is_none()
        && layer.scope != Scope::Project
    {
        reasons.push(format!(
            "{} sets the effort `{effort}`, but the policy was measured without it.",
            layer.name
        ));
    }
    reasons
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_agent_is_adopted_only_with_its_own_provider() {
        let (claude_code, codex) = (AgentKind::ClaudeCode, AgentKind::Codex);
        let needs = |arm| needs_another_login(arm, (claude_code, Provider::Anthropic));
        assert!(!needs((claude_code, Provider::Anthropic)) && !needs((codex, Provider::OpenAi)));
        assert!(needs((claude_code, Provider::OpenAi)) && needs((codex, Provider::Anthropic)));
    }
}
