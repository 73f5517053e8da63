//! The call tree of a session. It holds names, ids and times, and no input or result.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::transcript::neutral::{Output, Thread, ThreadEvent, ThreadRole, Transcript};
use crate::transcript::spawns::{agent_type, skill_name, starts_agent, tool_began};

const LONGEST_NAME: usize = 128;
const UNNAMED_AGENT: &str = "general-purpose";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TraceKind {
    Agent,
    Skill,
    Tool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TraceEvent {
    pub ts: Option<Timestamp>,
    pub kind: TraceKind,
    pub name: String,
    /// The name of the agent that made the call, unless that is the main one.
    pub parent: Option<String>,
    /// 0 for a call of the main agent.
    pub depth: usize,
    /// The subagent that the call started, or else the one that made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dur_ms: Option<u64>,
    pub id: Option<String>,
    pub parent_id: Option<String>,
    pub session: Option<String>,
}

enum Step<'a> {
    Call(TraceEvent, Option<&'a Thread>),
    /// A subagent whose call is unknown, or has already been shown with another.
    Unplaced(&'a Thread, Option<TraceEvent>),
}

/// Each agent's calls follow the call that started it.
pub fn trace(transcript: &Transcript) -> Vec<TraceEvent> {
    let mut started: HashMap<(&str, Option<&str>), Vec<&Thread>> = HashMap::new();
    for thread in transcript.threads.iter().filter(|thread| thread.role == ThreadRole::Subagent) {
        if let Some(spawn) = &thread.spawned_by {
            started.entry((&spawn.thread, spawn.tool_call.as_deref())).or_default().push(thread);
        }
    }
    let mut tracer = Tracer { session: &transcript.session, started };
    let (mut events, mut shown) = (Vec::new(), HashSet::new());
    for root in transcript
        .threads
        .iter()
        .filter(|it| it.role == ThreadRole::Main)
        .chain(&transcript.threads)
    {
        let mut steps = match root.role {
            ThreadRole::Main if shown.insert(&root.id) => tracer.steps(root, None),
            ThreadRole::Subagent => vec![Step::Unplaced(root, None)],
            _ => continue,
        };
        while let Some(step) = steps.pop() {
            let (event, inside) = match step {
                Step::Call(event, inside) => (event, inside.filter(|it| shown.insert(&it.id))),
                Step::Unplaced(thread, within) if shown.insert(&thread.id) => {
                    let name = thread.name.as_deref().unwrap_or(UNNAMED_AGENT);
                    let event =
                        tracer.event(TraceKind::Agent, name, thread.began(), within.as_ref());
                    (
                        TraceEvent { id: Some(thread.id.clone()), ..with_agent(event, thread) },
                        Some(thread),
                    )
                }
                Step::Unplaced(..) => continue,
            };
            steps.extend(
                inside.map(|thread| tracer.steps(thread, Some(&event))).unwrap_or_default(),
            );
            events.push(event);
        }
    }
    events
}

struct Tracer<'a> {
    session: &'a Option<String>,
    /// Subagents by their parent and the call that started them.
    started: HashMap<(&'a str, Option<&'a str>), Vec<&'a Thread>>,
}

impl<'a> Tracer<'a> {
    fn event(
        &self,
        kind: TraceKind,
        name: &str,
        ts: Option<Timestamp>,
        within: Option<&TraceEvent>,
    ) -> TraceEvent {
        TraceEvent {
            ts,
            kind,
            name: name[..name.floor_char_boundary(LONGEST_NAME)].to_owned(),
            parent: within.map(|agent| agent.name.clone()),
            depth: within.map_or(0, |agent| agent.depth + 1),
            agent_id: within.and_then(|agent| agent.agent_id.clone()),
            dur_ms: None,
            id: None,
            parent_id: within.and_then(|agent| agent.id.clone()),
            session: self.session.clone(),
        }
    }

    /// A thread's own calls, the last one first.
    fn steps(&mut self, thread: &'a Thread, within: Option<&TraceEvent>) -> Vec<Step<'a>> {
        let answered: HashMap<&str, Option<Timestamp>> = (thread.entries.iter())
            .filter_map(|entry| match &entry.event {
                ThreadEvent::ToolResult { tool_call, .. } => Some((tool_call.as_str(), entry.at)),
                _ => None,
            })
            .collect();
        let mut steps = Vec::new();
        for entry in thread.entries.iter().filter(|entry| !entry.copied) {
            if let ThreadEvent::Skill { name } = &entry.event {
                steps.push(Step::Call(self.event(TraceKind::Skill, name, entry.at, within), None));
            }
            let Some(call) = entry.call() else { continue };
            for output in &call.output {
                let Output::ToolCall { id, name, input } = output else { continue };
                let started = self.started.remove(&(thread.id.as_str(), Some(id.as_str())));
                let mut agents = started.into_iter().flatten();
                let agent = agents.next();
                let began = tool_began(entry, call, id);
                let (kind, name) = match skill_name(name, input) {
                    Some(skill) => (TraceKind::Skill, skill),
                    None if starts_agent(name) || agent.is_some() => (
                        TraceKind::Agent,
                        agent_type(input).unwrap_or_else(|| UNNAMED_AGENT.to_owned()),
                    ),
                    None => (TraceKind::Tool, name.clone()),
                };
                let event = TraceEvent {
                    id: Some(id.clone()).filter(|id| !id.is_empty()),
                    dur_ms: millis(began, answered.get(id.as_str()).copied().flatten()),
                    ..self.event(kind, &name, began, within)
                };
                steps.push(Step::Call(agent.into_iter().fold(event, with_agent), agent));
                steps.extend(agents.map(|agent| Step::Unplaced(agent, within.cloned())));
            }
        }
        let unplaced = self.started.remove(&(thread.id.as_str(), None)).into_iter().flatten();
        steps.extend(unplaced.map(|agent| Step::Unplaced(agent, within.cloned())));
        steps.reverse();
        steps
    }
}

/// An agent in the background goes on after its call has returned.
fn with_agent(event: TraceEvent, agent: &Thread) -> TraceEvent {
    let dur_ms = event.dur_ms.max(millis(event.ts, agent.ended()));
    TraceEvent { agent_id: Some(agent.id.clone()), dur_ms, ..event }
}

fn millis(from: Option<Timestamp>, to: Option<Timestamp>) -> Option<u64> {
    Some(to?.duration_since(from?).as_millis().try_into().unwrap_or(0))
}
