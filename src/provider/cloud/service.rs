//! A cloud's address, and a Messages request in the form that it takes.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::model_ids;
use crate::experiment::arm::Provider;
use crate::experiment::problem::Problem;
use crate::provider::connection::Connection;
use crate::provider::keys::{Keys, is_switched_on, value_of};
use crate::provider::wire::Fields;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'@');

#[derive(Clone, Debug, PartialEq)]
pub enum Cloud {
    /// `prefix` is that of its inference profiles, such as `us`.
    Bedrock {
        region: String,
        prefix: String,
    },
    Vertex {
        region: String,
        project: String,
    },
    /// `resource` is empty where a base URL stands for it.
    Foundry {
        resource: String,
    },
}

/// The cloud that Claude Code's own switches choose. A gateway's base URL comes before them.
pub fn switched_on(keys: &dyn Keys) -> Option<Provider> {
    let is_on = |cloud: &Provider| {
        is_switched_on(keys, &format!("CLAUDE_CODE_USE_{}", cloud.name().to_uppercase()))
    };
    let clouds = [Provider::Bedrock, Provider::Vertex, Provider::Foundry];
    clouds.into_iter().find(is_on).filter(|_| value_of(keys, "ANTHROPIC_BASE_URL").is_none())
}

impl Cloud {
    /// `None` for a provider that is reached directly.
    pub fn of(connection: &Connection, keys: &dyn Keys) -> Result<Option<Self>, Problem> {
        let switched = || switched_on(keys).filter(|_| connection.follows_switches);
        let Some(cloud) = connection.cloud.or_else(switched) else { return Ok(None) };
        // These go into a host's name and a path.
        let setting = |stated: &Option<String>, variables: &[&str]| {
            let value = stated.clone().or(variables.iter().find_map(|name| value_of(keys, name)));
            let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.:".contains(letter);
            match value {
                Some(value) if !value.chars().all(is_plain) => {
                    Err(Problem::input(format!("`{value:.80}` is no value for {}", variables[0])))
                }
                value => Ok(value),
            }
        };
        let needed = |stated, key: &str, variables: &[&str]| {
            setting(stated, variables)?.ok_or_else(|| {
                Problem::input(format!("{cloud} needs a {key}"))
                    .help(format!("set {}, or providers.{cloud}.{key} in loop.yaml", variables[0]))
            })
        };
        Ok(Some(match cloud {
            Provider::Bedrock => {
                let region =
                    needed(&connection.region, "region", &["AWS_REGION", "AWS_DEFAULT_REGION"])?;
                let prefix = setting(&connection.prefix, &["ANTHROPIC_BEDROCK_REGION_PREFIX"])?;
                let prefix = prefix.unwrap_or_else(|| model_ids::bedrock_prefix(&region).into());
                Self::Bedrock { region, prefix }
            }
            Provider::Vertex => {
                let projects = ["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"];
                Self::Vertex {
                    region: needed(&connection.region, "region", &["CLOUD_ML_REGION"])?,
                    project: needed(&connection.project, "project", &projects)?,
                }
            }
            _ => Self::Foundry {
                resource: setting(&None, &["ANTHROPIC_FOUNDRY_RESOURCE"])?.unwrap_or_default(),
            },
        }))
    }

    pub fn provider(&self) -> Provider {
        match self {
            Self::Bedrock { .. } => Provider::Bedrock,
            Self::Vertex { .. } => Provider::Vertex,
            Self::Foundry { .. } => Provider::Foundry,
        }
    }

    pub fn region(&self) -> Option<&str> {
        match self {
            Self::Bedrock { region, .. } | Self::Vertex { region, .. } => Some(region),
            Self::Foundry { .. } => None,
        }
    }

    pub fn project(&self) -> Option<&str> {
        match self {
            Self::Vertex { project, .. } => Some(project),
            _ => None,
        }
    }

    pub fn prefix(&self) -> Option<&str> {
        match self {
            Self::Bedrock { prefix, .. } => Some(prefix),
            _ => None,
        }
    }

    /// For a client that would otherwise choose an inference profile by itself.
    pub fn model_id(&self, model: &str) -> String {
        self.prefix().map_or(model.to_owned(), |prefix| model_ids::on_bedrock(model, prefix))
    }

    pub fn usual_url(&self) -> Option<String> {
        Some(match self {
            Self::Bedrock { region, .. } => {
                format!("https://bedrock-runtime.{region}.amazonaws.com")
            }
            Self::Vertex { region, .. } => match region.as_str() {
                "global" => "https://aiplatform.googleapis.com/v1".into(),
                "us" | "eu" => format!("https://aiplatform.{region}.rep.googleapis.com/v1"),
                _ => format!("https://{region}-aiplatform.googleapis.com/v1"),
            },
            Self::Foundry { resource } if resource.is_empty() => return None,
            Self::Foundry { resource } => {
                format!("https://{resource}.services.ai.azure.com/anthropic")
            }
        })
    }

    /// Whether the model's requests stay in one area, which costs more than the global price.
    pub fn is_regional(&self, model: &str) -> bool {
        match self {
            Self::Bedrock { prefix, .. } => {
                !model_ids::on_bedrock(model, prefix).contains("global.anthropic.")
            }
            Self::Vertex { region, .. } => region != "global",
            Self::Foundry { .. } => false,
        }
    }

    /// The path below the base URL, and the body. `None` for a route that the cloud lacks.
    pub fn translate(&self, route: &str, betas: &[&str], body: &[u8]) -> Option<(String, Vec<u8>)> {
        let mut fields = Fields::of(body).ok()?;
        let model = fields.get("model").as_str()?.to_owned();
        let streams = fields.get("stream") == true;
        let escaped = |id: &str| utf8_percent_encode(id, ESCAPED).to_string();
        let mut fill = |name, value: Value| {
            fields.change(name, |old| {
                *old = Some(old.take()).filter(|it| !it.is_null()).unwrap_or(value)
            })
        };
        let (path, moved_to_path): (_, &[&str]) = match (self, route) {
            (Self::Foundry { .. }, _) => (route.to_owned(), &[]),
            (Self::Bedrock { prefix, .. }, "messages") => {
                fill("anthropic_version", json!("bedrock-2023-05-31")).ok()?;
                fill("anthropic_beta", json!(Some(betas).filter(|it| !it.is_empty()))).ok()?;
                let id = escaped(&model_ids::on_bedrock(&model, prefix));
                let action = if streams { "invoke-with-response-stream" } else { "invoke" };
                (format!("model/{id}/{action}"), &["model", "stream"])
            }
            (Self::Bedrock { .. }, _) => return None,
            (Self::Vertex { region, project }, _) => {
                fill("anthropic_version", json!("vertex-2023-10-16")).ok()?;
                let models =
                    format!("projects/{project}/locations/{region}/publishers/anthropic/models");
                let id = escaped(&model_ids::on_vertex(&model));
                match (route, streams) {
                    ("messages", true) => (format!("{models}/{id}:streamRawPredict"), &["model"]),
                    ("messages", false) => (format!("{models}/{id}:rawPredict"), &["model"]),
                    _ => (format!("{models}/count-tokens:rawPredict"), &[]),
                }
            }
        };
        moved_to_path.iter().for_each(|name| fields.remove(name));
        Some((path, fields.to_bytes().ok()?))
    }
}
