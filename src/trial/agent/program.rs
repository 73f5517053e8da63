//! Finds the agent's program, the script that it runs, and its settings.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::description::Description;
use crate::experiment::problem::Problem;
use crate::experiment::text::as_saved;
use crate::system::git::Checkout;
use crate::system::process::EnvVars;
use crate::trial::order::AgentSetup;

const SCRIPT_ENDINGS: [&str; 10] =
    ["py", "sh", "bash", "js", "mjs", "cjs", "ts", "rb", "pl", "php"];

/// Empty for the `api` agent, which is no program.
#[derive(Clone, Debug, Default)]
pub struct Program {
    words: Vec<Word>,
    /// The text of `agent.settings`.
    pub settings: Option<String>,
    pub description: Option<Description>,
}

#[derive(Clone, Debug)]
struct Word {
    text: String,
    /// The file on this machine that it names.
    file: Option<PathBuf>,
    /// Whether it is a path from the project's root.
    in_project: bool,
}

impl Program {
    pub fn find(checkout: &Checkout, agent: &AgentSetup, host: &EnvVars) -> Result<Self> {
        let Some(description) = agent.description() else { return Ok(Self::default()) };
        let help = &description.install;
        let Some((name, args)) = agent.words().split_first() else {
            let problem = Problem::input("a `command` agent needs agent.command in loop.yaml");
            return Err(problem.help("for example, `command: [python3, agent.py]`").into());
        };
        let root = checkout.project_root();
        let program = which::which_in(name, host.get(OsStr::new("PATH")), &root).map_err(|_| {
            Problem::input(format!("the agent's program `{name}` was not found, or can't be run"))
                .help(format!("{help}, or say how to start it in agent.command"))
        })?;
        let in_project = name.contains('/') && Path::new(name).is_relative();
        let mut words = vec![Word { text: name.into(), file: Some(direct(program)), in_project }];
        let script = args.iter().position(|arg| !arg.starts_with('-'));
        for (index, text) in args.iter().enumerate() {
            let file = Some(root.join(text)).filter(|file| file.is_file()).map(direct);
            if file.is_none() && script == Some(index) && is_script_name(text) {
                let problem = Problem::input(format!("the agent's script `{text}` was not found"));
                let help = format!("a relative path in agent.command starts at {}", root.display());
                return Err(problem.help(help).into());
            }
            let is_outside = file.as_ref().is_some_and(|file| !file.starts_with(&checkout.top));
            let in_project = Path::new(text).is_relative() && !is_outside;
            let file = file.filter(|_| !in_project || script == Some(index));
            words.push(Word { text: text.clone(), file, in_project });
        }
        let settings = read_settings(checkout, agent)?;
        Ok(Self { words, settings, description: Some(description.clone()) })
    }

    /// The program, then the files that its arguments name. The agent may read them.
    pub fn files(&self) -> Vec<PathBuf> {
        self.words.iter().filter_map(|word| word.file.clone()).collect()
    }

    /// The command line for a sandbox. A task's base may be older than the agent's script, so
    /// the sandbox's copy runs only if it is the same as the checkout's.
    pub fn words(&self, project: &Path) -> Vec<OsString> {
        let spell = |word: &Word| match &word.file {
            Some(file)
                if !word.in_project
                    || fs::read(project.join(&word.text)).ok() != fs::read(file).ok() =>
            {
                file.into()
            }
            _ => word.text.as_str().into(),
        };
        self.words.iter().map(spell).collect()
    }
}

/// A confined agent can't follow `..` through the checkout, which it doesn't see. A link at the
/// end stays, since a virtual environment's `python` is one.
fn direct(file: PathBuf) -> PathBuf {
    let climbs = file.components().any(|part| part == Component::ParentDir);
    let folder = file.parent().filter(|_| climbs).and_then(|folder| folder.canonicalize().ok());
    folder.zip(file.file_name()).map(|(folder, name)| folder.join(name)).unwrap_or(file)
}

/// Not a line of code, as after `sh -c`, nor a name that is filled in later.
fn is_script_name(word: &str) -> bool {
    let ending = Path::new(word).extension().and_then(OsStr::to_str);
    ending.is_some_and(|ending| SCRIPT_ENDINGS.contains(&ending))
        && word.chars().all(|it| it.is_alphanumeric() || "/._-~".contains(it))
}

pub fn read_settings(checkout: &Checkout, agent: &AgentSetup) -> Result<Option<String>> {
    let Some(path) = &agent.settings else { return Ok(None) };
    let path = checkout.project_root().join(path);
    let bytes = fs::read(&path).map_err(|error| {
        Problem::input(format!("can't read agent.settings, {}: {error}", path.display()))
    })?;
    Ok(Some(as_saved(&bytes).into_owned()))
}
