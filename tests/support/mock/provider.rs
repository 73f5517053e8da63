//! The mock provider, run by hand: `cargo run --example mock-provider SCRIPT.json [PORT]`.
//!
//! It prints the variables that lead to it, and serves its bill at `/bill`. A script looks like:
//!
//! ```json
//! {"aliases": {"team-large": "claude-opus-4-8"},
//!  "rules": [{"model": "haiku", "prompt": "Retry-After", "steps": [{"shell": "git apply fix"}]}]}
//! ```

#[path = "mod.rs"]
mod mock;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use mock::{Mock, Rule};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Script {
    #[serde(default)]
    aliases: BTreeMap<String, String>,
    rules: Vec<Rule>,
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().context("usage: mock-provider SCRIPT.json [PORT]")?;
    let port = arguments.next().map_or(Ok(0), |port| port.parse())?;
    let Script { aliases, rules } = serde_json::from_slice(&std::fs::read(path)?)?;
    let mock = Mock::start_on(port, move |seen| Rule::follow(&rules, seen));
    let mock = aliases.iter().fold(mock, |mock, (name, model)| mock.alias(name, model));
    for (name, value) in mock.env() {
        println!("export {name}={value}");
    }
    println!("# the bill: {}/bill", mock.anthropic_url());
    loop {
        std::thread::park();
    }
}
