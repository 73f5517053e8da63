//! An agent's own settings: read, cleared of keys, laid over each other and written. Pure.

use anyhow::Result;
use serde_json::{Map, Value};

use super::description::SettingsFile;
use crate::experiment::problem::Problem;
use crate::trial::sandbox::env::KEYS;

/// In a name, without its case and marks, each stands for a key or for where requests go.
const NOT_IN_A_VARIANT: [&str; 11] = [
    "apikey",
    "authtoken",
    "bearertoken",
    "secret",
    "password",
    "credential",
    "headers",
    "baseurl",
    "proxy",
    "unixsocket",
    "claudecodeuse",
];

/// Tables are merged, and any other value is replaced.
pub fn lay_over(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (name, value) in over {
                lay_over(base.entry(name).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over.clone(),
    }
}

/// A text stays as it is.
pub fn file_text(path: &str, content: &Value) -> Result<String> {
    Ok(match content {
        Value::String(text) => text.clone(),
        _ if path.ends_with(".toml") => toml::Table::try_from(content)?.to_string(),
        _ => content.to_string(),
    })
}

impl SettingsFile {
    /// The team's settings, without their keys and logins.
    pub fn read(&self, text: Option<&str>) -> Result<Value, Problem> {
        let read: Result<Map<String, Value>, String> = match self.file.ends_with(".toml") {
            true => toml::from_str(text.unwrap_or_default())
                .map_err(|error| format!("TOML: {}", error.message())),
            false => serde_json::from_str(text.unwrap_or("{}"))
                .map_err(|error| format!("a JSON object: {error}")),
        };
        let name = self.file.rsplit('/').next().unwrap_or_default();
        let mut settings = read.map_err(|wanted| {
            Problem::input(format!("agent.settings is not {wanted}"))
                .help(format!("for this agent, it names a {name}"))
        })?;
        self.strip(&mut settings);
        Ok(Value::Object(settings))
    }

    fn strip(&self, table: &mut Map<String, Value>) {
        table.retain(|name, _| !self.drops(name));
        table.values_mut().filter_map(Value::as_object_mut).for_each(|inner| self.strip(inner));
    }

    fn drops(&self, name: &str) -> bool {
        KEYS.contains(&name) || self.dropped.iter().any(|dropped| dropped == name)
    }

    /// Why the fragment can't be a settings variant.
    pub fn variant_fault(&self, fragment: &Value) -> Option<String> {
        if !fragment.is_object() {
            return Some("must be keys of the agent's settings, each written `key: value`".into());
        }
        if fragment.get("model").is_some_and(Value::is_string) {
            return Some("sets the model: name that under providers.roles.candidates".into());
        }
        if let Some(name) = self.forbidden(fragment) {
            return Some(format!(
                "sets {name}, but a variant can't redirect the meter or hold a key"
            ));
        }
        file_text(&self.file, fragment).err().map(|error| format!("can't be written: {error}"))
    }

    fn forbidden<'a>(&self, value: &'a Value) -> Option<&'a str> {
        let is_forbidden = |name: &str, value: &Value| {
            let plain = name.to_lowercase().replace(['_', '-'], "");
            self.drops(name)
                || NOT_IN_A_VARIANT.iter().any(|word| plain.contains(word))
                || value.as_str().is_some_and(|text| text.starts_with("sk-"))
        };
        match value {
            Value::Object(table) => table.iter().find_map(|(name, value)| {
                is_forbidden(name, value).then_some(name.as_str()).or(self.forbidden(value))
            }),
            Value::Array(items) => items.iter().find_map(|item| self.forbidden(item)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::experiment::arm::AgentKind;
    use crate::trial::agent::description::shipped;

    fn of(kind: AgentKind) -> &'static SettingsFile {
        shipped(kind).unwrap().settings.as_ref().unwrap()
    }

    /// These texts are part of reuse keys.
    #[test]
    fn the_teams_settings_are_written_as_the_first_release_wrote_them() {
        let text = |kind, text| {
            let file: &SettingsFile = of(kind);
            file_text(&file.file, &file.read(Some(text)).unwrap()).unwrap()
        };
        let kept = "z = 1.0\na = [1]\n[[hooks]]\nb = 'x'\n[m]\nd = true\n";
        let with_keys = format!("model_provider = 'x'\n{kept}OPENAI_API_KEY = 'k'\n");
        let plain = kept.parse::<toml::Table>().unwrap().to_string();
        assert_eq!(text(AgentKind::Codex, &with_keys), plain);
        let with_keys = r#"{"z":1,"apiKeyHelper":"x","env":{"ANTHROPIC_API_KEY":"k","A":"b"}}"#;
        let plain = json!({"z": 1, "env": {"A": "b"}}).to_string();
        assert_eq!(text(AgentKind::ClaudeCode, with_keys), plain);
    }

    #[test]
    fn a_variant_can_neither_redirect_nor_hold_a_key() {
        for (kind, fragment) in [
            (AgentKind::ClaudeCode, json!({"env": {"ANTHROPIC_BEDROCK_BASE_URL": "http://x"}})),
            (AgentKind::ClaudeCode, json!({"env": {"CLAUDE_CODE_USE_VERTEX": "1"}})),
            (AgentKind::ClaudeCode, json!({"env": {"https_proxy": "http://x"}})),
            (AgentKind::ClaudeCode, json!({"env": {"MINE": "sk-ant-1"}})),
            (AgentKind::ClaudeCode, json!({"awsAuthRefresh": "x"})),
            (AgentKind::Codex, json!({"profiles": {"a": {"model_provider": "x"}}})),
            (AgentKind::Codex, json!({"list": [{"experimental_bearer_token": "x"}]})),
        ] {
            let fault = of(kind).variant_fault(&fragment).unwrap_or_default();
            assert!(fault.contains("can't redirect the meter"), "{fragment}");
        }
        for kind in [AgentKind::ClaudeCode, AgentKind::Codex] {
            let mut built_in = of(kind).variants.values();
            assert!(built_in.all(|fragment| of(kind).variant_fault(fragment).is_none()));
        }
    }
}
