//! Which of our variables a sandbox's programs get. It is an allowlist, and no key is on it.

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::Result;

use super::toolchains::ROOT_VARIABLES;
use crate::experiment::problem::Problem;
use crate::system::process::EnvVars;

pub const KEYS: [&str; 9] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "OPENAI_API_KEY",
    "CODEX_API_KEY",
];
/// A shorter value is a placeholder for a local server, and could match by chance.
const SHORTEST_KEY: usize = 12;
const GENERAL: [&str; 13] = [
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "USER",
    "LOGNAME",
    "CC",
    "CXX",
    "PKG_CONFIG_PATH",
    "PYENV_VERSION",
    "RUSTUP_TOOLCHAIN",
    "RUSTUP_AUTO_INSTALL",
];
/// Each names a file or folder of trusted certificates.
const CERTIFICATES: [&str; 8] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "PIP_CERT",
];
const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
/// Where packages come from. These may hold a registry's password, so only setup gets them.
const REGISTRIES: [&str; 11] = [
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "PIP_FIND_LINKS",
    "UV_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "NPM_CONFIG_REGISTRY",
    "YARN_NPM_REGISTRY_SERVER",
    "COREPACK_NPM_REGISTRY",
    "GOPROXY",
    "GOPRIVATE",
    "GOSUMDB",
];

/// Our own variables, without the keys and without any that repeats a key.
pub struct Variables(pub EnvVars);

impl Variables {
    pub fn new(mut host: EnvVars) -> Self {
        let keys: Vec<_> = KEYS.iter().filter_map(|name| host.remove(OsStr::new(name))).collect();
        host.retain(|_, value| {
            let mut keys = keys.iter().filter(|key| key.len() >= SHORTEST_KEY);
            let value = value.as_encoded_bytes();
            !keys.any(|key| memchr::memmem::find(value, key.as_encoded_bytes()).is_some())
        });
        Self(host)
    }

    fn pick(&self, names: &[impl AsRef<str>]) -> EnvVars {
        let wanted = |name: &OsStr| names.iter().any(|it| name.eq_ignore_ascii_case(it.as_ref()));
        self.0
            .iter()
            .filter(|(name, _)| wanted(name))
            .map(|(a, b)| (a.clone(), b.clone()))
            .collect()
    }

    /// `extra` is `sandbox.env`.
    pub fn for_all(&self, extra: &[String]) -> Result<EnvVars> {
        if let Some(key) = extra.iter().find(|name| KEYS.contains(&name.as_str())) {
            let problem = Problem::input(format!("sandbox.env names {key}, which holds a key"));
            return Err(problem.help("remove it: agents reach the model through the meter").into());
        }
        let mut env = self.pick(&[&GENERAL[..], &CERTIFICATES, &ROOT_VARIABLES].concat());
        env.extend(self.pick(extra));
        Ok(env)
    }

    /// Loopback is exempt, since the meter is there.
    pub fn proxies(&self) -> EnvVars {
        let mut env = self.pick(&PROXIES);
        if !env.is_empty() {
            for name in ["NO_PROXY", "no_proxy"] {
                let listed = env.entry(name.into()).or_default();
                listed.push(if listed.is_empty() { "" } else { "," });
                listed.push("127.0.0.1,localhost");
            }
        }
        env
    }

    pub fn registries(&self) -> EnvVars {
        self.pick(&REGISTRIES)
    }

    /// The files and folders that the passed variables name.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let names = [&CERTIFICATES[..], &ROOT_VARIABLES, &["PIP_FIND_LINKS"]].concat();
        self.pick(&names).into_values().map(PathBuf::from).filter(|path| path.is_absolute())
    }
}
