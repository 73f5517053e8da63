//! The arguments, variables and files that a description gives for one attempt. Pure.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::description::{Condition, Description, Step};
use super::settings::{file_text, lay_over};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([a-zA-Z]+)\}").unwrap());

/// What a description can ask about an attempt.
pub struct Situation {
    pub holds: Vec<Condition>,
    /// By the names of their placeholders.
    pub values: Value,
}

#[derive(Debug, PartialEq)]
pub struct Start {
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// By their paths from the scratch home.
    pub files: BTreeMap<String, String>,
}

/// The steps come last, so that neither the team's settings nor a variant can overrule them.
pub fn start(
    description: &Description,
    team: Option<&str>,
    variant: Option<&Value>,
    situation: &Situation,
) -> Result<Start> {
    let (mut arguments, mut env, mut files) = (Vec::new(), json!({}), json!({}));
    if let Some(settings) = &description.settings {
        files[&settings.file] = settings.read(team)?;
        if let Some(fragment) = variant {
            lay_over(
                &mut files[settings.variant_file.as_ref().unwrap_or(&settings.file)],
                fragment,
            );
        }
    }
    for step in description.launch.iter().filter(|step| situation.takes(step)) {
        arguments.extend(step.arguments.iter().map(|word| fill(word, &situation.values)));
        lay_over(&mut env, &fill_all(&json!(step.env), &situation.values));
        lay_over(&mut files, &fill_all(&json!(step.files), &situation.values));
    }
    Ok(Start { arguments, env: texts(&env)?, files: texts(&files)? })
}

impl Situation {
    fn takes(&self, step: &Step) -> bool {
        let holds = |condition| self.holds.contains(condition);
        step.when.iter().all(holds) && !step.unless.iter().any(holds)
    }
}

fn texts(named: &Value) -> Result<BTreeMap<String, String>> {
    let entries = named.as_object().into_iter().flatten();
    entries.map(|(name, content)| Ok((name.clone(), file_text(name, content)?))).collect()
}

/// In one pass, so that a prompt that says `{key}` stays as it is.
pub fn fill(text: &str, values: &Value) -> String {
    let value = |found: &Captures| match &values[&found[1]] {
        Value::Null => found[0].to_owned(),
        Value::String(text) => text.clone(),
        number => number.to_string(),
    };
    PLACEHOLDER.replace_all(text, value).into_owned()
}

/// A placeholder that stands alone keeps its value's type.
fn fill_all(template: &Value, values: &Value) -> Value {
    match template {
        Value::String(text) => {
            let name = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
            let alone = name.and_then(|name| values.get(name));
            alone.cloned().unwrap_or_else(|| fill(text, values).into())
        }
        Value::Array(items) => items.iter().map(|item| fill_all(item, values)).collect(),
        Value::Object(table) => {
            table.iter().map(|(name, it)| (fill(name, values), fill_all(it, values))).collect()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_that_apply_are_laid_over_the_variant_and_the_teams_settings() {
        let description = r#"
settings: { file: a.json }
launch:
  - arguments: ["{prompt}", "{unknown}"]
    env: { CONFIG: { "{model}": { limit: "{outputLimit}" } } }
    files: { a.json: { url: "{baseUrl}/x" } }
  - { when: [effort], unless: [custom], env: { CONFIG: { more: true } } }
  - { when: [effort, network], arguments: [never] }
"#;
        let values =
            json!({"prompt": "say {model}", "model": "m\"", "outputLimit": 9, "baseUrl": "u"});
        let found = start(
            &serde_saphyr::from_str(description).unwrap(),
            Some(r#"{"a": "{model}", "b": 1, "url": "team"}"#),
            Some(&json!({"b": 2, "url": "variant"})),
            &Situation { holds: vec![Condition::Effort], values },
        )
        .unwrap();
        assert_eq!(found.arguments, ["say {model}", "{unknown}"]);
        assert_eq!(found.env["CONFIG"], r#"{"m\"":{"limit":9},"more":true}"#);
        assert_eq!(found.files["a.json"], r#"{"a":"{model}","b":2,"url":"u/x"}"#);
    }
}
