//! The coordination log. Anyone can write to it, so it adds knowledge and never trust.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::episode::{About, Episode, EpisodeFacts, EpisodeSource, Trust};
use super::words::gist;
use crate::experiment::digest::digest;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WeaveSession {
    pub id: String,
    pub trust: Trust,
    pub agent: Option<String>,
    pub harness: Option<String>,
    pub model: Option<String>,
    pub branch: Option<String>,
    pub heartbeats: u64,
    pub ended: bool,
    /// The digest of the capability that signs its posts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock: Option<String>,
}

impl WeaveSession {
    pub fn is_unlocked_by(&self, capability: &str) -> bool {
        self.lock.as_ref() == Some(&lock_of(capability))
    }
}

pub fn lock_of(capability: &str) -> String {
    digest(&("capability", capability))
}

/// An event's fields, which may stand beside its `kind` or under `attrs`.
pub struct Fields(Map<String, Value>);

impl Fields {
    pub fn parse(line: &str) -> Result<Self, String> {
        let mut fields: Map<String, Value> =
            serde_json::from_str(line).map_err(|_| "it is no JSON object")?;
        if let Some(Value::Object(attributes)) = fields.remove("attrs") {
            for (name, value) in attributes {
                fields.entry(name).or_insert(value);
            }
        }
        Ok(Self(fields))
    }

    pub fn whole(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str().filter(|text| !text.trim().is_empty())
    }

    fn text(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.whole(name)).map(gist)
    }
}

/// All that the log has told so far.
#[derive(Default)]
pub struct Roster {
    pub sessions: BTreeMap<String, WeaveSession>,
    /// Those that closed, or whose session ended first. They have no operator yet.
    pub episodes: Vec<Episode>,
    expected: Option<WeaveSession>,
    open: HashMap<String, Fields>,
    closed: HashMap<String, usize>,
}

impl Roster {
    /// `started` are known before the log is read, so no line can register them.
    pub fn new(started: Vec<WeaveSession>) -> Self {
        let sessions = started.into_iter().map(|session| (session.id.clone(), session)).collect();
        Self { sessions, ..Self::default() }
    }

    /// A session that counts as registered, on its own word, if the log doesn't register it.
    pub fn expect(&mut self, id: Option<&str>, harness: Option<&str>) {
        self.expected = id.map(|id| WeaveSession {
            id: id.into(),
            harness: harness.map(gist),
            ..WeaveSession::default()
        });
    }

    /// An error says why the line was left aside. `class` is for episodes that name none.
    pub fn take(&mut self, line: &str, class: &str) -> Result<(), String> {
        let fields = Fields::parse(line)?;
        let id = fields.text(&["session"]).ok_or("it names no session")?;
        let kind = fields.text(&["kind"]).ok_or("it has no kind")?.to_lowercase();
        let harness = fields.text(&["harness", "service.name"]);
        let model = fields.text(&["model", "gen_ai.request.model"]);
        if kind == "register" {
            self.sessions.entry(id.clone()).or_insert_with(|| WeaveSession {
                id,
                trust: Trust::Asserted,
                agent: fields.text(&["agent", "agent.name"]),
                harness,
                model,
                branch: fields.text(&["branch", "worktree.branch"]),
                lock: fields.whole("capability").map(lock_of),
                ..WeaveSession::default()
            });
            return Ok(());
        }
        if let Some(expected) = self.expected.take_if(|expected| expected.id == id) {
            self.sessions.entry(id.clone()).or_insert(expected);
        }
        let session = self.sessions.get_mut(&id).ok_or("its session is not registered")?;
        match kind.as_str() {
            "heartbeat" => session.heartbeats += 1,
            "update" => {
                session.harness = session.harness.take().or(harness);
                session.model = session.model.take().or(model);
            }
            "episode" => return self.file(&id, fields, true, class),
            "episode-open" => {
                let superseded = self.open.insert(id.clone(), fields);
                return superseded.map_or(Ok(()), |open| self.file(&id, open, false, class));
            }
            "episode-close" => {
                // The goal that was set at the start can't be moved at the end.
                let open = self.open.remove(&id).ok_or("no episode is open")?;
                let mut all = fields;
                all.0.extend(open.0);
                return self.file(&id, all, true, class);
            }
            "session-end" => {
                session.ended = true;
                return self.open.remove(&id).map_or(Ok(()), |it| self.file(&id, it, false, class));
            }
            _ => return Err(format!("`{kind}` is no kind of event")),
        }
        Ok(())
    }

    fn file(&mut self, id: &str, fields: Fields, closed: bool, class: &str) -> Result<(), String> {
        let class = fields.text(&["class"]).unwrap_or_else(|| class.to_owned());
        let goal = fields.text(&["goal", "episode.goal"]);
        let done_when = fields.text(&["doneWhen", "done_when", "episode.done_when"]);
        let outcome = fields.text(&["outcome", "episode.outcome"]);
        let told: EpisodeFacts =
            serde_json::from_value(Value::Object(fields.0)).map_err(|error| error.to_string())?;
        if let Some(contradiction) = told.contradiction() {
            return Err(contradiction.into());
        }
        let closed = Some(closed && told.closed != Some(false));
        let evidence = EpisodeFacts { goal, done_when, outcome, closed, ..told };
        let session = &self.sessions[id];
        let number = self.closed.entry(id.to_owned()).or_default();
        *number += 1;
        let about = About {
            // The same line gives the same id, however often it is read.
            id: format!("{:.20}", digest(&(id, *number, &evidence.goal))),
            source: EpisodeSource::Log,
            trust: Trust::Asserted,
            at: Timestamp::UNIX_EPOCH,
            class,
            harness: session.harness.clone(),
            model: session.model.clone(),
            session: Some(id.to_owned()),
            ..About::default()
        };
        self.episodes.push(Episode::new(about, "", evidence));
        Ok(())
    }
}
