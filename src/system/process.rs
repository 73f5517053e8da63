//! Runs one program under a supervisor, within limits of time and output.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::output::Clip;
use super::supervisor;

/// How long a killed tree may take to go.
const TIME_TO_DIE: Duration = Duration::from_secs(5);
const CHUNK: usize = 64 * 1024;

pub type EnvVars = BTreeMap<OsString, OsString>;

/// A Mac's shell allows 256, which a job of many workers passes. This is the most that it grants.
pub fn allow_more_open_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const WANTED: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|now| now.max(WANTED).min(maximum.unwrap_or(u64::MAX)));
    _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

/// A program to run, and how.
#[derive(Clone, Debug)]
pub struct Launch {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub folder: PathBuf,
    /// The whole environment. Nothing of ours is inherited.
    pub env: EnvVars,
    pub stdin: Vec<u8>,
    pub timeout: Duration,
    /// Bytes kept of each stream, half from its head and half from its tail.
    pub keep: usize,
    /// The program is ended when it has written more than this.
    pub flood: u64,
    /// Sends stderr to stdout, in the order written.
    pub merge_output: bool,
    /// What the program leaves in the background runs on until its scope closes.
    pub linger: bool,
}

impl Launch {
    pub fn new(program: impl Into<OsString>, folder: PathBuf, env: EnvVars) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            folder,
            env,
            stdin: Vec::new(),
            timeout: Duration::MAX,
            keep: 1 << 20,
            flood: u64::MAX,
            merge_output: false,
            linger: false,
        }
    }

    pub fn args<A: Into<OsString>>(mut self, args: impl IntoIterator<Item = A>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Flooded,
    /// Its caller asked for the end.
    Stopped,
}

impl Exit {
    pub fn is_success(self) -> bool {
        self == Self::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with status {code}"),
            Self::Signal(signal) => write!(f, "was ended by signal {signal}"),
            Self::TimedOut => f.write_str("ran out of time"),
            Self::Flooded => f.write_str("flooded its output"),
            Self::Stopped => f.write_str("was stopped"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

/// A running program and all that it starts. Dropping it ends them.
pub struct ProcessTree {
    supervisor: tokio::process::Child,
    lifeline: UnixStream,
    stdout: Stream,
    stderr: Stream,
}

impl ProcessTree {
    /// `prepare` adds the steps between `fork` and `exec`. It calls the function that it is given
    /// once, where the supervisor is to split off.
    pub(super) fn start(
        launch: &Launch,
        prepare: impl FnOnce(&mut tokio::process::Command, &dyn Fn(&mut tokio::process::Command)),
    ) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = io::pipe()?;
        let mut command = tokio::process::Command::new(&launch.program);
        command
            .args(&launch.args)
            .current_dir(&launch.folder)
            .env_clear()
            .envs(&launch.env)
            .stdin(if launch.stdin.is_empty() { Stdio::null() } else { Stdio::piped() })
            .stderr(if launch.merge_output { stdout_end.try_clone()? } else { stderr_end })
            .stdout(stdout_end);
        let theirs = Arc::new(theirs);
        prepare(&mut command, &|command| {
            let lifeline = theirs.clone();
            // SAFETY: `split` is written for this place.
            unsafe { command.pre_exec(move || supervisor::split(lifeline.as_fd())) };
        });
        let mut supervisor = command.spawn()?;
        if let Some(mut stdin) = supervisor.stdin.take() {
            let input = launch.stdin.clone();
            tokio::spawn(async move { stdin.write_all(&input).await });
        }
        Ok(Self {
            supervisor,
            lifeline: UnixStream::from_std(ours)?,
            stdout: Stream::new(stdout.into(), launch.keep)?,
            stderr: Stream::new(stderr.into(), launch.keep)?,
        })
    }

    /// Waits for the program itself, not for what it left in the background.
    pub(super) async fn wait(&mut self, launch: &Launch, stop: &CancellationToken) -> Exit {
        let mut deadline = std::pin::pin!(sleep(launch.timeout));
        let mut status = [0; size_of::<i32>()];
        loop {
            tokio::select! {
                read = self.lifeline.read(&mut status) => {
                    let status = ExitStatus::from_raw(i32::from_ne_bytes(status));
                    return match (read, status.code(), status.signal()) {
                        (Ok(1..), Some(code), _) => Exit::Code(code),
                        (Ok(1..), _, Some(signal)) => Exit::Signal(signal),
                        _ => Exit::Signal(libc::SIGKILL),
                    };
                }
                () = self.stdout.read() => {}
                () = self.stderr.read() => {}
                () = &mut deadline => return Exit::TimedOut,
                () = stop.cancelled() => return Exit::Stopped,
            }
            if self.stdout.clip.total() + self.stderr.clip.total() > launch.flood {
                return Exit::Flooded;
            }
        }
    }

    /// Returns once every process of the tree is gone.
    pub(super) async fn end(&mut self) {
        _ = self.lifeline.shutdown().await;
        _ = timeout(TIME_TO_DIE, self.supervisor.wait()).await;
    }

    /// Takes the output so far. Later output is dropped.
    pub(super) fn finish(&mut self, exit: Exit) -> Finished {
        Finished { exit, stdout: self.stdout.take(), stderr: self.stderr.take() }
    }

    /// Keeps the background's pipes from filling up until `stop`, and then ends it.
    pub(super) async fn linger(mut self, stop: CancellationToken) {
        loop {
            tokio::select! {
                () = self.stdout.read() => {}
                () = self.stderr.read() => {}
                () = stop.cancelled() => return self.end().await,
            }
        }
    }
}

struct Stream {
    /// `None` after its end.
    pipe: Option<pipe::Receiver>,
    clip: Clip,
    buffer: Vec<u8>,
}

impl Stream {
    fn new(pipe: OwnedFd, keep: usize) -> io::Result<Self> {
        let pipe = Some(pipe::Receiver::from_owned_fd(pipe)?);
        Ok(Self { pipe, clip: Clip::new(keep), buffer: vec![0; CHUNK] })
    }

    async fn read(&mut self) {
        let Some(pipe) = &mut self.pipe else { return std::future::pending().await };
        match pipe.read(&mut self.buffer).await {
            Ok(length @ 1..) => self.clip.push(&self.buffer[..length]),
            _ => self.pipe = None,
        }
    }

    fn take(&mut self) -> String {
        // A process in the background may write for ever.
        let deadline = Instant::now() + Duration::from_millis(100);
        while let Some(pipe) = &self.pipe
            && let Ok(length @ 1..) = rustix::io::read(pipe, &mut self.buffer[..])
        {
            self.clip.push(&self.buffer[..length]);
            if Instant::now() > deadline {
                break;
            }
        }
        std::mem::replace(&mut self.clip, Clip::new(0)).into_text()
    }
}
