//! Tool calls that start a subagent or a skill, and which subagent each one started.

use std::collections::{BTreeSet, HashMap, VecDeque};

use jiff::Timestamp;
use serde::Deserialize;

use super::blocks::Text;
use super::neutral::{Call, Entry, Output, Spawn, Thread, ThreadEvent, ThreadRole};

/// How many earlier calls are tried for a subagent that only its start time can place.
const MOST_TRIED: usize = 64;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Arguments<'a> {
    #[serde(alias = "agent_type", alias = "agent")]
    subagent_type: Text<'a>,
    #[serde(alias = "message", alias = "task")]
    prompt: Text<'a>,
    #[serde(alias = "command")]
    skill: Text<'a>,
}

fn arguments(input: &str) -> Arguments<'_> {
    serde_json::from_str(input).unwrap_or_default()
}

pub fn starts_agent(tool: &str) -> bool {
    matches!(tool, "Task" | "Agent" | "spawn_agent" | "subagent")
}

/// The type of agent that such a call asks for.
pub fn agent_type(input: &str) -> Option<String> {
    arguments(input).subagent_type.given()
}

pub fn starts_skill(tool: &str) -> bool {
    matches!(tool, "Skill" | "SlashCommand")
}

/// Without its arguments.
pub fn skill_name(tool: &str, input: &str) -> Option<String> {
    let arguments = starts_skill(tool).then(|| arguments(input))?;
    Some(arguments.skill.split_whitespace().next()?.trim_start_matches('/').to_owned())
}

/// When a tool call could begin.
pub fn tool_began(entry: &Entry, call: &Call, tool_call: &str) -> Option<Timestamp> {
    let own = call.tool_times.iter().find(|(id, _)| id == tool_call).map(|(_, at)| *at);
    own.or(entry.call_ended()).or(entry.at)
}

struct Candidate {
    thread: usize,
    id: String,
    brief: String,
    at: Option<Timestamp>,
    answered: Option<Timestamp>,
}

/// Links each subagent to its call: by `stated`, which gives a tool call's id for a thread's, else
/// by its brief, else by its start time. A parent that a thread already names is kept to.
pub(super) fn link(threads: &mut [Thread], stated: &HashMap<String, String>) {
    threads.sort_by_key(|thread| (thread.role != ThreadRole::Main, thread.began()));
    let mut open: Vec<usize> =
        (0..threads.len()).filter(|&index| threads[index].role == ThreadRole::Subagent).collect();
    if open.is_empty() {
        return;
    }
    let calls = candidates(threads);
    let by_id: HashMap<&str, usize> =
        calls.iter().enumerate().map(|(index, call)| (call.id.as_str(), index)).collect();
    let mut free: BTreeSet<_> = calls.iter().enumerate().map(|(index, c)| (c.at, index)).collect();
    let mut by_brief: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for &(_, index) in &free {
        by_brief.entry(&calls[index].brief).or_default().push_back(index);
    }
    for evidence in [MatchedBy::Id, MatchedBy::Brief, MatchedBy::Time] {
        open.retain(|&index| {
            let thread = &threads[index];
            let fits = |call: &usize| {
                let parent = calls[*call].thread;
                let named = thread.spawned_by.as_ref();
                parent != index && named.is_none_or(|named| named.thread == threads[parent].id)
            };
            let found = match evidence {
                MatchedBy::Id => stated.get(&thread.id).and_then(|id| by_id.get(&**id).copied()),
                MatchedBy::Brief => (thread.first_input())
                    .and_then(|brief| by_brief.get_mut(brief.trim()))
                    .and_then(|same| {
                        std::iter::from_fn(|| same.pop_front())
                            .find(|&call| free.contains(&(calls[call].at, call)))
                    }),
                MatchedBy::Time => {
                    let began = thread.began();
                    let earlier = free.range(..=(began, usize::MAX)).rev().take(MOST_TRIED);
                    let earlier: Vec<usize> = earlier.map(|&(_, call)| call).filter(fits).collect();
                    let waits =
                        |call: &&usize| calls[**call].answered.is_none_or(|at| Some(at) >= began);
                    // Calls of one reply start their agents in order.
                    let latest = earlier.iter().find(waits).or(earlier.first());
                    latest
                        .and_then(|&latest| {
                            earlier
                                .iter()
                                .filter(waits)
                                .rfind(|&&it| calls[it].at == calls[latest].at)
                        })
                        .or(latest)
                        .copied()
                }
            };
            let Some(found) = found.filter(fits) else { return true };
            let call = &calls[found];
            free.remove(&(call.at, found));
            let parent = threads[call.thread].id.clone();
            threads[index].spawned_by =
                Some(Spawn { thread: parent, tool_call: Some(call.id.clone()) });
            false
        });
    }
}

#[derive(Clone, Copy)]
enum MatchedBy {
    Id,
    Brief,
    Time,
}

fn candidates(threads: &[Thread]) -> Vec<Candidate> {
    let mut found: Vec<Candidate> = Vec::new();
    for (index, thread) in threads.iter().enumerate() {
        let mut waiting: HashMap<&str, usize> = HashMap::new();
        for entry in thread.entries.iter().filter(|entry| !entry.copied) {
            if let ThreadEvent::ToolResult { tool_call, .. } = &entry.event
                && let Some(call) = waiting.remove(tool_call.as_str())
            {
                found[call].answered = entry.at;
            }
            let Some(call) = entry.call() else { continue };
            for output in &call.output {
                if let Output::ToolCall { id, name, input } = output
                    && starts_agent(name)
                {
                    waiting.insert(id, found.len());
                    found.push(Candidate {
                        thread: index,
                        id: id.clone(),
                        brief: arguments(input).prompt.trim().to_owned(),
                        at: tool_began(entry, call, id),
                        answered: None,
                    });
                }
            }
        }
    }
    found
}
