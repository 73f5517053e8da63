//! The files that an agent takes its settings from, and which of them wins.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::edit::{Format, value_at};
use crate::experiment::arm::AgentKind;
use crate::project::files::read_text;
use crate::provider::catalog::names::{ModelFamily, plain};
use crate::transcript::places::Places;
use crate::transcript::repository::Repository;

pub const CLAUDE_FILE: &str = ".claude/settings.json";
pub const CODEX_FILE: &str = ".codex/config.toml";
/// Claude Code's variables, each with the setting that it beats in whichever file.
pub const VARIABLES: [(&str, &str); 2] =
    [("ANTHROPIC_MODEL", "model"), ("CLAUDE_CODE_EFFORT_LEVEL", "effortLevel")];
/// From this generation on, only `modelSettings` gives a model its effort in a user's own settings.
const FIRST_WITH_OWN_EFFORT: f64 = 5.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One person's, in this project.
    Local,
    Project,
    User,
    Shell,
}

pub struct Layer {
    pub scope: Scope,
    /// For people to read.
    pub name: String,
    pub settings: Value,
}

impl Layer {
    fn first(&self, keys: &[&[&str]]) -> Option<(&str, &Self)> {
        let value = keys.iter().find_map(|key| value_at(&self.settings, key)?.as_str())?;
        (!value.is_empty()).then_some((value, self))
    }

    fn claude_effort(&self, model: &str) -> Option<(&str, &Self)> {
        let is_newer =
            ModelFamily::of(model).is_some_and(|it| it.generation >= FIRST_WITH_OWN_EFFORT);
        let plain = plain(model);
        let [as_named, as_plain] = [model, &plain].map(|it| ["modelSettings", it, "effortLevel"]);
        let for_all = || self.first(&[&["effortLevel"]]);
        let is_ignored = is_newer && self.scope == Scope::User;
        self.first(&[&as_named, &as_plain]).or_else(|| for_all().filter(|_| !is_ignored))
    }
}

/// One agent's settings in one project. A file that the agent would ignore is left out.
pub struct Layers {
    agent: AgentKind,
    /// The strongest first.
    pub layers: Vec<Layer>,
    /// Codex reads a project's settings only once the user trusts it.
    pub is_trusted: bool,
}

impl Layers {
    pub fn read(agent: AgentKind, root: &Path, places: &Places) -> Self {
        let layer = |scope, path: PathBuf| {
            let settings = Format::of(&path).parse(&read_text(&path).ok()?).ok()?;
            let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
            Some(Layer { scope, name, settings })
        };
        if agent == AgentKind::Codex {
            let user = places.codex_settings().and_then(|path| layer(Scope::User, path));
            let trust = |folder: &Path| {
                let key = ["projects", folder.to_str()?, "trust_level"];
                Some(value_at(&user.as_ref()?.settings, &key)? == "trusted")
            };
            let repository = Repository::around(&root.to_string_lossy());
            let folders = [root, &repository.top, &repository.main];
            let is_trusted = folders.into_iter().find_map(trust) == Some(true);
            let project = layer(Scope::Project, root.join(CODEX_FILE)).filter(|_| is_trusted);
            return Self { agent, layers: project.into_iter().chain(user).collect(), is_trusted };
        }
        let variables: Value = places.claude_variables.iter().cloned().collect();
        let layers = [
            layer(Scope::Local, root.join(".claude/settings.local.json")),
            layer(Scope::Project, root.join(CLAUDE_FILE)),
            places.claude_settings().find_map(|path| layer(Scope::User, path)),
            Some(Layer {
                scope: Scope::Shell,
                name: "the environment".into(),
                settings: json!({"env": variables}),
            }),
        ];
        Self { agent, layers: layers.into_iter().flatten().collect(), is_trusted: true }
    }

    /// The strongest layer that has one of these keys, with its value.
    fn first(&self, keys: &[&[&str]]) -> Option<(&str, &Layer)> {
        self.layers.iter().find_map(|layer| layer.first(keys))
    }

    fn in_codex(&self, key: &str) -> Option<(&str, &Layer)> {
        let profile = self.first(&[&["profile"]]).map_or("", |(name, _)| name);
        self.first(&[&["profiles", profile, key], &[key]])
    }

    pub fn model(&self) -> Option<(&str, &Layer)> {
        match self.agent {
            AgentKind::Codex => self.in_codex("model"),
            _ => self.first(&[&["env", VARIABLES[0].0]]).or_else(|| self.first(&[&["model"]])),
        }
    }

    /// One that Claude Code's settings set.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.first(&[&["env", name]]).map(|(value, _)| value.to_owned())
    }

    pub fn effort(&self, model: &str) -> Option<(&str, &Layer)> {
        match self.agent {
            AgentKind::Codex => self.in_codex("model_reasoning_effort"),
            _ => (self.first(&[&["env", VARIABLES[1].0]]))
                .or_else(|| self.layers.iter().find_map(|layer| layer.claude_effort(model))),
        }
    }
}
