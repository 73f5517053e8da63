//! From a parsed `weave` command to its output.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::arguments::{BoardAction, CardsArgs, Join, OutputFormat, WeaveCommand};
use super::context::WeaveContext;
use crate::cli::show::weave::{cards as show, findings as show_findings, records};
use crate::cli::terminal::{ExitStatus, Terminal, harmless_json, note, print, warning};
use crate::weave::board::{PostDraft, PostKind};
use crate::weave::records::cards::Subject;
use crate::weave::records::joining::{self, Caller};
use crate::weave::records::{board, cards, findings, logs};
use crate::weave::words::by_prefix;

const WATCH_EVERY: Duration = Duration::from_millis(250);

pub async fn run(command: WeaveCommand, terminal: &Terminal) -> Result<ExitStatus> {
    let weave = WeaveContext::open(terminal)?;
    match command {
        WeaveCommand::Score { file } => terminal.show(&cards::score(&file)?, show::card),
        WeaveCommand::Cards(arguments) => weave.cards(arguments).await,
        WeaveCommand::Leaderboard { class } => {
            weave.show(&cards::leaderboard(&weave.state, class.as_deref())?, show::leaderboard)
        }
        WeaveCommand::Standing { episode, session } => weave.standing(episode, session),
        WeaveCommand::Join(arguments) => weave.join(arguments).await,
        WeaveCommand::Board { action } => weave.board(action),
        WeaveCommand::Log { action: Some(action), .. } => weave.log(action).await,
        WeaveCommand::Log { action: None, search } => {
            weave.show(&logs::logs(&weave.state, search.as_deref())?, records::logs)
        }
        WeaveCommand::Lessons { action } => weave.lessons(action),
        WeaveCommand::Findings { action: Some(action), .. } => weave.findings(action),
        WeaveCommand::Findings { action: None, format } => {
            let view = findings::accountability(&weave.state)?;
            match format {
                OutputFormat::Text => weave.show(&view, show_findings::text),
                OutputFormat::Markdown => terminal.show(&view, show_findings::markdown),
                OutputFormat::Html => terminal.show(&view, show_findings::html),
                OutputFormat::Json => print(&harmless_json(&serde_json::to_string_pretty(&view)?))
                    .map(|()| ExitStatus::Done),
            }
        }
    }
}

impl WeaveContext<'_> {
    async fn cards(&self, CardsArgs { episode, job, all, watch }: CardsArgs) -> Result<ExitStatus> {
        if watch {
            return self.watch().await;
        }
        let mut view = cards::cards(&self.state, job.as_ref().map(Option::as_deref))?;
        let Some(typed) = episode else { return self.show(&view, |cards| show::cards(cards, all)) };
        view.body.cards = vec![by_prefix("episode", &typed, view.body.cards, |it| &it.about.id)?];
        self.show(&view, |cards| show::episode(&cards.cards[0]))
    }

    /// Prints each card as its episode closes, and under `--json` as one line.
    async fn watch(&self) -> Result<ExitStatus> {
        let mut shown = cards::Watch::from_now(&self.state)?;
        let mut sizes = Vec::new();
        note("Waiting for episodes to close. Ctrl-C stops.");
        loop {
            let logs = joining::logs(&self.state, &self.caller);
            let now: Vec<_> =
                logs.iter().map(|log| log.metadata().map(|it| it.len()).ok()).collect();
            if std::mem::replace(&mut sizes, now) != sizes {
                joining::take_in(&self.state, &self.caller, &self.class)?;
            }
            for card in shown.news()? {
                let json = harmless_json(&serde_json::to_string(&card)?);
                print(&if self.terminal.json { json } else { show::card_line(&card) })?;
            }
            tokio::time::sleep(WATCH_EVERY).await;
        }
    }

    fn standing(&self, episode: Option<String>, session: Option<String>) -> Result<ExitStatus> {
        let session = session.as_ref().or(self.caller.session.as_ref());
        let subject = Subject::of(episode.as_deref(), session.map(String::as_str), &self.roster);
        self.show(&cards::standing(&self.state, &subject, &self.class)?, show::standing)
    }

    /// It ends with the agent's own exit status.
    async fn join(&self, Join { harness, model, command }: Join) -> Result<ExitStatus> {
        self.require_project()?;
        // The terminal sends a Ctrl-C to the agent too, which decides what it means.
        let _ignored = signal(SignalKind::interrupt())?;
        let request = joining::JoinOptions {
            command: &command,
            harness: harness.as_deref(),
            model: model.as_deref(),
        };
        let status = joining::join(&self.state, &request).await?;
        let (_, refused) = joining::take_in(&self.state, &self.caller, &self.class)?;
        refused.iter().for_each(|message| warning(message));
        std::process::exit(
            status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1),
        )
    }

    fn board(&self, action: Option<BoardAction>) -> Result<ExitStatus> {
        let Caller { session, capability, log, in_attempt, .. } = &self.caller;
        let author = || board::author(&self.roster, session.as_deref(), capability.as_deref());
        match action {
            None => self.show(&board::board(&self.state)?, records::board),
            Some(BoardAction::Post { kind, parent, text }) => {
                let usual = PostKind::usual(parent.is_some());
                let draft = PostDraft {
                    kind: kind.unwrap_or(usual),
                    parent: parent.as_deref(),
                    text: &text,
                };
                if let Some(log) = log.as_ref().filter(|_| *in_attempt) {
                    let event = board::as_event(&draft)?;
                    joining::append_event(log, &event)?;
                    return self
                        .done(&event, "The post will reach the board when the attempt ends.");
                }
                let post = board::post(&self.state, &draft, &author()?)?;
                self.done(&post, &format!("Posted {:.8}.", post.id))
            }
            Some(BoardAction::Redact { post, reason }) => {
                let id = board::redact(&self.state, &post, reason.as_deref(), &author()?)?;
                let said = format!("Redacted {id:.8}. A commit that holds its text still does.");
                self.done(&json!({ "id": id }), &said)
            }
        }
    }
}
