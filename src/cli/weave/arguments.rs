//! The `weave` commands' flags.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand, ValueEnum};

use crate::cli::values::dollars;
use crate::experiment::money::Usd;
use crate::weave::board::PostKind;
use crate::weave::findings::{Class, Severity, WorkOutcome, WorkState};
use crate::weave::words::keyword;

#[derive(Subcommand)]
pub enum WeaveCommand {
    /// Score the episode that a JSON file describes
    Score { file: PathBuf },
    /// Show the card of each attempt, run and joined episode
    Cards(CardsArgs),
    /// Rank harnesses and models by their median total
    Leaderboard {
        /// Only this class of task
        #[arg(long)]
        class: Option<String>,
    },
    /// Show an agent its rank, its trend and a reason for each dimension
    Standing {
        /// As of this episode [default: the calling session's latest, or the latest]
        #[arg(long, conflicts_with = "session")]
        episode: Option<String>,
        /// Of this session
        #[arg(long)]
        session: Option<String>,
    },
    /// Start any agent with a session, a coordination log and a capability for the board
    Join(Join),
    /// Read the repository's board, or post to it
    Board {
        #[command(subcommand)]
        action: Option<BoardAction>,
    },
    /// Search the audit log, the change log and the defect classes, or add to them
    Log {
        #[command(subcommand)]
        action: Option<LogAction>,
        /// Only the entries that have each of these words
        #[arg(long, value_name = "WORDS")]
        search: Option<String>,
    },
    /// Show the failures that recur, and decide what the next agent is told
    Lessons {
        #[command(subcommand)]
        action: Option<LessonAction>,
    },
    /// Show the boards of author flows and review gates, or add to their records
    Findings {
        #[command(subcommand)]
        action: Option<FindingAction>,
        #[arg(long, value_enum, ignore_case = true, default_value = "text")]
        format: OutputFormat,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum OutputFormat {
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
    Html,
}

#[derive(Args)]
pub struct CardsArgs {
    /// One card in full, by its episode's id or the start of it
    pub episode: Option<String>,
    /// Only a job's attempts [default: the latest job's]
    #[arg(long, value_name = "JOB")]
    pub job: Option<Option<String>>,
    /// List every card, not only the latest
    #[arg(long)]
    pub all: bool,
    /// Keep running, and print each card as its episode closes
    #[arg(long, conflicts_with_all = ["episode", "job", "all"])]
    pub watch: bool,
}

#[derive(Args)]
pub struct Join {
    /// [default: from the program's name]
    #[arg(long)]
    pub harness: Option<String>,
    /// The model that it runs; the agent can also say so in the log
    #[arg(long)]
    pub model: Option<String>,
    /// The agent's program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Subcommand)]
pub enum BoardAction {
    /// Start a thread, or answer a post
    Post {
        /// question, decision, breadcrumb, knowledge-candidate, reply or acknowledgement
        /// [default: breadcrumb, or with --parent reply]
        #[arg(long, value_parser = keyword::<PostKind>)]
        kind: Option<PostKind>,
        /// The post that it answers
        #[arg(long, value_name = "POST")]
        parent: Option<String>,
        #[arg(default_value = "", hide_default_value = true)]
        text: String,
    },
    /// Take a post's text away, and leave a tombstone
    Redact {
        post: String,
        #[arg(long)]
        reason: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum LogAction {
    /// Record a prompt or a skill run in the audit log
    Prompt {
        prompt: String,
        /// [default: the start of the prompt]
        #[arg(long)]
        goal: Option<String>,
        #[arg(long, value_name = "TEXT")]
        done_when: Option<String>,
        /// The skill that ran it
        #[arg(long, value_name = "NAME")]
        skill: Option<String>,
        #[arg(long, value_name = "MS")]
        duration_ms: Option<u64>,
    },
    /// Give a past prompt to `loopgauge run`, which spends money
    Rerun {
        /// The audit entry's id or the run's, or the start of it
        entry: String,
        /// Write the patch here, not to stdout
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Record a decision, with the git state before and after
    Change {
        decision: String,
        #[arg(long)]
        cause: String,
        /// [default: HEAD if there are uncommitted changes, or else its parent]
        #[arg(long, value_name = "REVISION")]
        before: Option<String>,
    },
    /// Record that the team has adopted generated/policy.json
    Adopt {
        /// [default: the job that selected it]
        #[arg(long)]
        cause: Option<String>,
        /// [default: HEAD if there are uncommitted changes, or else its parent]
        #[arg(long, value_name = "REVISION")]
        before: Option<String>,
    },
    /// Record a kind of mistake, or add to one
    Defect {
        name: String,
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
        /// The test or gate that catches it, without which it doesn't count
        #[arg(long, value_name = "TEST_OR_GATE", aliases = ["test", "gate"])]
        control: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum LessonAction {
    /// Go through the open lessons: approve, edit, reject or defer each
    Review {
        /// Those that were last seen within this many days
        #[arg(long, default_value_t = 30)]
        days: u16,
    },
    /// Have `loopgauge optimize` run a lesson as a context variant
    Try { lesson: String },
    /// Write a lesson to generated/lessons.md, for the next agent
    #[command(alias = "approve")]
    Promote { lesson: String },
    /// Change a lesson's words, or the check that would refute it
    #[command(group = ArgGroup::new("change").required(true).multiple(true))]
    Edit {
        lesson: String,
        #[arg(long, group = "change")]
        text: Option<String>,
        #[arg(long, value_name = "TEXT", group = "change")]
        check: Option<String>,
    },
    /// Turn a lesson down, also a promoted one
    Reject { lesson: String },
    /// Leave a lesson for a later review
    Defer { lesson: String },
    /// Add a candidate of your own
    Propose {
        text: String,
        /// The check that would refute it
        #[arg(long, value_name = "TEXT")]
        check: Option<String>,
        /// An episode that shows it; may be repeated
        #[arg(long = "episode", value_name = "EPISODE")]
        episodes: Vec<String>,
    },
    /// Take episodes out of every lesson's evidence
    Withdraw {
        #[arg(required = true, value_name = "EPISODE")]
        episodes: Vec<String>,
    },
}

#[derive(Subcommand)]
pub enum FindingAction {
    /// Add a finding, or those of a JSON or JSONL file
    Add(AddFinding),
    /// Add a gate's verdict as a pending finding, if it is critical or of the quality class
    Capture {
        file: PathBuf,
        /// The change, such as a pull request's number
        #[arg(long)]
        reference: String,
        #[arg(long)]
        gate: String,
    },
    /// Say that a finding is right
    Confirm { finding: String },
    /// Say that a flag was wrong, which costs its gate
    Reject { finding: String },
    /// Record a piece of agent work, or what became of it
    Outcome(OutcomeArgs),
}

#[derive(Args)]
pub struct AddFinding {
    #[arg(conflicts_with_all = ["reference", "gate", "severity", "class", "summary", "flow", "escaped", "missed_by", "fix"])]
    pub file: Option<PathBuf>,
    /// The change that it is in, such as a pull request's number
    #[arg(long)]
    pub reference: Option<String>,
    /// Who caught it
    #[arg(long)]
    pub gate: Option<String>,
    /// critical, high, medium or low
    #[arg(long, value_parser = keyword::<Severity>)]
    pub severity: Option<Severity>,
    /// defect or quality [default: defect]
    #[arg(long, value_parser = keyword::<Class>)]
    pub class: Option<Class>,
    #[arg(long, value_name = "TEXT")]
    pub summary: Option<String>,
    /// The author flow, if the change has no outcome that names it
    #[arg(long)]
    pub flow: Option<String>,
    /// It was found after the merge
    #[arg(long)]
    pub escaped: bool,
    /// A gate that missed it; may be repeated [default: the gates that passed the change]
    #[arg(long, value_name = "GATE", requires = "escaped")]
    pub missed_by: Vec<String>,
    /// The change that mends it, whose merge confirms it
    #[arg(long, value_name = "REFERENCE")]
    pub fix: Option<String>,
}

#[derive(Args)]
pub struct OutcomeArgs {
    /// The change, such as a pull request's number or a run's id
    pub reference: String,
    /// open, merged, closed or reverted [default: open]
    #[arg(long, value_parser = keyword::<WorkState>)]
    state: Option<WorkState>,
    /// The flow that wrote it
    #[arg(long)]
    flow: Option<String>,
    /// Take the model, cost, turns and time from this transcript, of pi or any supported agent
    #[arg(long, value_name = "PATH")]
    pub transcript: Option<PathBuf>,
    #[arg(long)]
    model: Option<String>,
    #[arg(long, value_name = "USD", value_parser = dollars)]
    cost: Option<Usd>,
    #[arg(long, value_name = "N")]
    turns: Option<u64>,
    #[arg(long, value_name = "MS")]
    duration_ms: Option<u64>,
    /// The hash that it was merged as, by which a revert is found
    #[arg(long, value_name = "HASH")]
    commit: Option<String>,
    /// A gate that passed it; may be repeated
    #[arg(long = "gate", value_name = "GATE")]
    gates: Vec<String>,
}

impl From<OutcomeArgs> for WorkOutcome {
    fn from(typed: OutcomeArgs) -> Self {
        let OutcomeArgs { reference, flow, model, turns, duration_ms, commit, gates, .. } = typed;
        let cost_usd = typed.cost;
        let state = typed.state.unwrap_or_default();
        Self { reference, flow, model, cost_usd, turns, duration_ms, state, commit, gates }
    }
}
