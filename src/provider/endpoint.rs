//! Where a provider is reached, and with which key.

use std::borrow::Cow;
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use memchr::memmem;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, Url, redirect};
use serde::Deserialize;

use super::wire::error_message;
use crate::experiment::arm::Provider;
use crate::experiment::problem::Problem;
use crate::experiment::text::lossy;
use crate::system::relay::RELAY;

const MAX_MODEL_PAGES: usize = 100;
const LIST_TIMEOUT: Duration = Duration::from_secs(15);
/// Local servers take any word as a key, and a model's reply may well hold that word.
const SHORTEST_SECRET_IN_A_REPLY: usize = 16;
const SHORTEST_SECRET_IN_AN_ERROR: usize = 5;

/// Supplies API keys and gateway settings, by the names of the providers' own variables.
pub trait Keys: Send + Sync {
    /// The value for a name such as `ANTHROPIC_API_KEY` or `OPENAI_BASE_URL`.
    fn get(&self, name: &str) -> Option<String>;
}

impl<F: Fn(&str) -> Option<String> + Send + Sync> Keys for F {
    fn get(&self, name: &str) -> Option<String> {
        self(name)
    }
}

#[derive(Clone)]
pub struct Endpoint {
    provider: Provider,
    base: Url,
    /// The key, and a gateway's own headers.
    headers: HeaderMap,
    secrets: Vec<String>,
    client: Client,
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Endpoint({})", self.address())
    }
}

pub fn base_url_variable(provider: Provider) -> &'static str {
    match provider {
        Provider::Anthropic => "ANTHROPIC_BASE_URL",
        Provider::OpenAi => "OPENAI_BASE_URL",
    }
}

fn value_of(keys: &dyn Keys, name: &str) -> Option<String> {
    Some(keys.get(name)?.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Endpoint {
    pub fn new(provider: Provider, keys: &dyn Keys) -> Result<Self> {
        let mut endpoint = Self::without_key(provider, keys)?;
        let get = |name: &str| value_of(keys, name);
        match provider {
            Provider::Anthropic => endpoint.sign_in_to_anthropic(&get)?,
            Provider::OpenAi => endpoint.sign_in_to_openai(&get)?,
        }
        Ok(endpoint)
    }

    /// For a caller that sends no request itself.
    pub fn without_key(provider: Provider, keys: &dyn Keys) -> Result<Self> {
        let variable = base_url_variable(provider);
        let usual = match provider {
            Provider::Anthropic => "https://api.anthropic.com",
            Provider::OpenAi => "https://api.openai.com/v1",
        };
        let base = Url::parse(value_of(keys, variable).as_deref().unwrap_or(usual)).ok();
        let base =
            base.filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
                Problem::input(format!("{variable} is not an http or https URL"))
                    .help(format!("write it like {usual}"))
            })?;
        let client = client_for(&base).redirect(redirect::Policy::none()).build()?;
        let secrets = base.query_pairs().map(|(_, value)| value.into_owned());
        let secrets = secrets.chain(base.password().map(str::to_owned)).collect();
        Ok(Self { provider, base, headers: HeaderMap::new(), secrets, client })
    }

    fn sign_in_to_anthropic(&mut self, get: &dyn Fn(&str) -> Option<String>) -> Result<()> {
        let instead = "set ANTHROPIC_API_KEY to a key from the Claude Console, or \
                       ANTHROPIC_BASE_URL and ANTHROPIC_AUTH_TOKEN for a gateway";
        let refuse = |message: String| Err(Problem::input(message).help(instead).into());
        for cloud in ["Bedrock", "Vertex", "Foundry"] {
            let switch = format!("CLAUDE_CODE_USE_{}", cloud.to_uppercase());
            let on = get(&switch).is_some_and(|value| !["0", "false"].contains(&value.as_str()));
            if on && get("ANTHROPIC_BASE_URL").is_none() {
                return refuse(format!(
                    "{cloud} can't be metered without a gateway yet: unset {switch}"
                ));
            }
        }
        let (key, token) = (get("ANTHROPIC_API_KEY"), get("ANTHROPIC_AUTH_TOKEN"));
        let given = key.as_ref().or(token.as_ref());
        let subscription = given.map_or_else(
            || get("CLAUDE_CODE_OAUTH_TOKEN").is_some(),
            |key| key.starts_with("sk-ant-oat"),
        );
        if subscription {
            return refuse("a Claude subscription login can't be metered yet".into());
        }
        if given.is_none() {
            return refuse(
                "no API key: ANTHROPIC_API_KEY is not set, and a subscription login can't be \
                 metered yet"
                    .into(),
            );
        }
        if let Some(key) = key {
            self.add_header("ANTHROPIC_API_KEY", "x-api-key", &key)?;
        }
        if let Some(token) = token {
            self.add_header("ANTHROPIC_AUTH_TOKEN", "authorization", &format!("Bearer {token}"))?;
        }
        let custom = get("ANTHROPIC_CUSTOM_HEADERS").unwrap_or_default();
        for line in custom.lines().filter(|line| !line.trim().is_empty()) {
            let (name, value) = line.split_once(':').unwrap_or_default();
            self.add_header("ANTHROPIC_CUSTOM_HEADERS", name.trim(), value.trim()).map_err(
                |problem| problem.help("write one header a line, each like `Name: value`"),
            )?;
        }
        Ok(())
    }

    fn sign_in_to_openai(&mut self, get: &dyn Fn(&str) -> Option<String>) -> Result<()> {
        let mut keys = ["OPENAI_API_KEY", "CODEX_API_KEY"].into_iter();
        let (variable, key) = keys.find_map(|name| Some((name, get(name)?))).ok_or_else(|| {
            Problem::input(
                "no API key: OPENAI_API_KEY is not set, and a ChatGPT subscription login can't be \
                 metered yet",
            )
            .help(
                "set OPENAI_API_KEY to a key from the OpenAI platform, with OPENAI_BASE_URL for a \
                 gateway; for a local server that needs no key, any word will do",
            )
        })?;
        self.add_header(variable, AUTHORIZATION.as_str(), &format!("Bearer {key}"))?;
        for (variable, name) in
            [("OPENAI_ORG_ID", "openai-organization"), ("OPENAI_PROJECT_ID", "openai-project")]
        {
            if let Some(value) = get(variable) {
                self.add_header(variable, name, &value)?;
            }
        }
        Ok(())
    }

    fn add_header(&mut self, variable: &str, name: &str, value: &str) -> Result<(), Problem> {
        let (Ok(name), Ok(mut header)) = (HeaderName::try_from(name), HeaderValue::from_str(value))
        else {
            return Err(Problem::input(format!("{variable} can't be sent as a header"))
                .help("look for a line break or a stray character in it"));
        };
        header.set_sensitive(true);
        self.headers.insert(name, header);
        self.secrets.push(value.trim_start_matches("Bearer ").to_owned());
        Ok(())
    }

    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// The base URL without anything secret, to be shown and stored.
    pub fn address(&self) -> String {
        let origin = self.base.origin().ascii_serialization();
        self.scrub(&(origin + self.base.path().trim_end_matches('/')))
    }

    /// Whether it is one of OpenAI's hosts for data residency, which charge more.
    pub fn is_regional(&self) -> bool {
        self.base.host_str().is_some_and(|host| host.ends_with(".api.openai.com"))
    }

    /// A request with the real key. `route` is the path after `/v1/`.
    pub fn request(
        &self,
        method: Method,
        route: &str,
        query: Option<&str>,
        headers: HeaderMap,
    ) -> RequestBuilder {
        let mut url = self.base.clone();
        let path = self.base.path().trim_end_matches('/');
        let lacks_version = self.provider == Provider::Anthropic && !path.ends_with("/v1");
        url.set_path(&format!("{path}{}/{route}", if lacks_version { "/v1" } else { "" }));
        let queries: Vec<&str> = self.base.query().into_iter().chain(query).collect();
        url.set_query(Some(queries.join("&").as_str()).filter(|query| !query.is_empty()));
        self.client.request(method, url).headers(headers).headers(self.headers.clone())
    }

    /// An error's text without our secrets, which providers like to echo.
    pub fn scrub(&self, text: &str) -> String {
        let clean = self.without_secrets(text.as_bytes(), SHORTEST_SECRET_IN_AN_ERROR);
        lossy(&clean).into_owned()
    }

    pub fn scrub_reply<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.without_secrets(bytes, SHORTEST_SECRET_IN_A_REPLY)
    }

    fn without_secrets<'a>(&self, bytes: &'a [u8], shortest: usize) -> Cow<'a, [u8]> {
        let mut clean = Cow::Borrowed(bytes);
        for secret in self.secrets.iter().filter(|secret| secret.len() >= shortest) {
            let (mut replaced, mut from) = (Vec::new(), 0);
            for at in memmem::find_iter(&clean, secret) {
                replaced.extend([&clean[from..at], b"[redacted]"].concat());
                from = at + secret.len();
            }
            if from > 0 {
                replaced.extend(&clean[from..]);
                clean = Cow::Owned(replaced);
            }
        }
        clean
    }

    /// What went wrong on the way, without the URL, which can hold a secret.
    pub fn explain(&self, error: reqwest::Error) -> String {
        self.scrub(&anyhow!(error.without_url()).root_cause().to_string())
    }

    /// Free.
    pub async fn list_models(&self) -> Result<Vec<String>> {
        let mut ids: Vec<String> = Vec::new();
        for _ in 0..MAX_MODEL_PAGES {
            let page = self.model_page(ids.last()).await.map_err(|error| {
                let message = format!("{} didn't list its models: {error}", self.address());
                match error.is::<NoModelList>() {
                    true => anyhow!(NoModelList(message)),
                    false => Problem::failure(message).into(),
                }
            })?;
            let done = !page.has_more || page.data.is_empty();
            ids.extend(page.data.into_iter().map(|model| model.id));
            if done {
                return Ok(ids);
            }
        }
        bail!("the list of models at {} has more than {MAX_MODEL_PAGES} pages", self.address())
    }

    async fn model_page(&self, after: Option<&String>) -> Result<ModelPage> {
        let mut request = self.request(Method::GET, "models", None, HeaderMap::new());
        if self.provider == Provider::Anthropic {
            request = request.header("anthropic-version", "2023-06-01").query(&[("limit", 1000)]);
            request = request.query(&[("after_id", after)]);
        }
        let lost = |error| anyhow!(self.explain(error));
        // The meter goes on using this connection.
        let response = RELAY.spawn(request.timeout(LIST_TIMEOUT).send()).await?.map_err(lost)?;
        let status = response.status();
        let body = self.scrub(&response.text().await.map_err(lost)?);
        if matches!(status.as_u16(), 404 | 405 | 501) {
            bail!(NoModelList(status.to_string()));
        } else if !status.is_success() {
            bail!("{status}: {}", error_message(&body));
        }
        Ok(serde_json::from_str(&body)?)
    }
}

/// The server has no such route. Many gateways lack it, and a job can do without.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoModelList(String);

#[derive(Deserialize)]
struct ModelPage {
    data: Vec<ListedModel>,
    #[serde(default)]
    has_more: bool,
}

#[derive(Deserialize)]
struct ListedModel {
    id: String,
}

/// A company's proxy can't reach this machine's own servers, and plain HTTP needs no certificates,
/// which are slow to load.
pub fn client_for(url: &Url) -> ClientBuilder {
    // It fails only if the process has a provider already, which then serves.
    #[expect(deprecated, reason = "the provider with post-quantum keys takes minutes to build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let builder = Client::builder().connect_timeout(Duration::from_secs(20));
    match (local, url.scheme()) {
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy(),
        (false, _) => builder,
    }
}
