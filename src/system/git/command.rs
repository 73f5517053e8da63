//! Runs `git` with an environment and a configuration that we choose.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use anyhow::{Result, bail};

use crate::experiment::problem::Problem;
use crate::experiment::text::lossy;

/// What git needs to find the user's own configuration.
const USER_VARIABLES: [&str; 5] =
    ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "SUDO_UID"];
const ALWAYS: [&str; 5] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "protocol.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// With a bare name and its own `PATH`, a program is started by `fork`, which is far slower.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| which::which("git").unwrap_or("git".into()));

pub struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    fn new(folder: &Path) -> Self {
        let mut command = Command::new(&*PROGRAM);
        command.current_dir(folder).env_clear().envs(inherited(&["PATH"])).env("LC_ALL", "C");
        command.args(ALWAYS.iter().flat_map(|setting| ["-c", setting]));
        // A Ctrl-C is ours to handle: it must not look like a failure of git.
        command.process_group(0);
        Self { command, input: Vec::new() }
    }

    /// In one of the user's repositories. It refreshes no index and fetches nothing.
    pub fn reading(folder: &Path) -> Self {
        let mut git =
            Self::new(folder).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        git.command.envs(inherited(&USER_VARIABLES));
        git
    }

    /// In a repository of ours, where none of the user's configuration applies.
    pub fn private(folder: &Path) -> Self {
        let mut git = Self::new(folder)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ATTR_NOSYSTEM", "1")
            // We write `HEAD` as a file, which a repository in git 3's default format ignores.
            .env("GIT_DEFAULT_REF_FORMAT", "files")
            .args(["-c", "core.fsync=none", "-c", "core.logAllRefUpdates=false"]);
        for role in ["AUTHOR", "COMMITTER"] {
            git = git
                .env(format!("GIT_{role}_NAME"), "loopgauge")
                .env(format!("GIT_{role}_EMAIL"), "loopgauge@localhost")
                .env(format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
        }
        git
    }

    pub fn args<A: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = A>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Gives git these paths on stdin, each ended by a NUL.
    pub fn paths<P: AsRef<Path>>(self, paths: impl IntoIterator<Item = P>) -> Self {
        let ended = |path: P| [path.as_ref().as_os_str().as_bytes(), b"\0"].concat();
        self.input(paths.into_iter().flat_map(ended).collect::<Vec<_>>())
    }

    /// Whatever its exit status.
    pub fn output(self, stdout: impl Into<Stdio>) -> Result<Output> {
        let Self { mut command, input } = self;
        command.stdin(Stdio::piped()).stdout(stdout).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| {
            Problem::input(format!("can't run git: {error}")).help("install git 2.32 or later")
        })?;
        let mut stdin = child.stdin.take().expect("it was piped");
        Ok(std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(&input));
            child.wait_with_output()
        })?)
    }

    pub fn write_to(self, stdout: impl Into<Stdio>) -> Result<Vec<u8>> {
        let output = self.output(stdout)?;
        if !output.status.success() {
            bail!("git: {}", lossy(&output.stderr).trim());
        }
        Ok(output.stdout)
    }

    pub fn run(self) -> Result<Vec<u8>> {
        self.write_to(Stdio::piped())
    }

    pub fn line(self) -> Result<String> {
        Ok(lossy(&self.run()?).trim_end().to_owned())
    }

    pub fn path(self) -> Result<PathBuf> {
        let output = self.run()?;
        Ok(to_path(output.strip_suffix(b"\n").unwrap_or(&output)))
    }
}

fn inherited<'a>(names: &[&'a str]) -> impl Iterator<Item = (&'a str, std::ffi::OsString)> {
    names.iter().filter_map(|&name| Some((name, std::env::var_os(name)?)))
}

pub fn to_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The records of output made with `-z`.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// The folder that holds a repository's objects and refs, for all its worktrees.
pub fn common_folder(repository: &Path) -> Result<PathBuf> {
    Git::reading(repository)
        .args(["rev-parse", "--path-format=absolute", "--git-common-dir"])
        .path()
}
