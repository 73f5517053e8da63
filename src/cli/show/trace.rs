//! A trace, as a tree for each session.

use console::truncate_str;

use super::figures::warnings;
use super::report::SYNTHETIC;
use crate::cli::text::{duration, one_line};
use crate::experiment::text::counted;
use crate::usage::trace::command::Trace;
use crate::usage::trace::events::{TraceEvent, TraceKind};

/// Deeper calls are drawn at this depth, so that the tree still fits.
const DEEPEST: usize = 12;

pub fn render(trace: &Trace) -> String {
    let mut text = if trace.synthetic { SYNTHETIC.to_owned() } else { String::new() };
    let count =
        |kind, noun| counted(trace.events.iter().filter(|it| it.kind == kind).count(), noun);
    text += &format!(
        "{}, {} and {}.\n",
        count(TraceKind::Tool, "tool call"),
        count(TraceKind::Agent, "agent"),
        count(TraceKind::Skill, "skill")
    );
    for session in trace.events.chunk_by(|one, next| one.session == next.session) {
        let name = one_line(session[0].session.as_deref().unwrap_or("session"));
        let began = session[0].ts.map(|at| at.strftime("  %Y-%m-%d %H:%M UTC").to_string());
        text += &format!(
            "\n{}{}\n{}",
            truncate_str(&name, 72, "…"),
            began.unwrap_or_default(),
            tree(session)
        );
    }
    text + &warnings(&trace.warnings)
}

/// A run of calls to one tool is one line. It is drawn from the end, where it is known which
/// branches go on.
fn tree(events: &[TraceEvent]) -> String {
    let same = |one: &TraceEvent, next: &TraceEvent| {
        (one.kind, next.kind) == (TraceKind::Tool, TraceKind::Tool)
            && (&one.name, one.depth) == (&next.name, next.depth)
    };
    let mut lines = Vec::new();
    let mut goes_on = [false; DEEPEST + 1];
    for run in events.chunk_by(same).rev() {
        let event = &run[0];
        let depth = run[0].depth.min(DEEPEST);
        let above: String =
            goes_on[..depth].iter().map(|&on| if on { "│  " } else { "   " }).collect();
        let fork = if goes_on[depth] { "├─" } else { "└─" };
        goes_on[depth..].fill(false);
        goes_on[depth] = true;
        let kind = match event.kind {
            TraceKind::Agent => "agent ",
            TraceKind::Skill => "skill ",
            TraceKind::Tool => "",
        };
        let times = if run.len() > 1 { format!(" ×{}", run.len()) } else { String::new() };
        let took = run.iter().filter_map(|event| event.dur_ms).reduce(u64::saturating_add);
        let took = took.map(|took| format!("  {}", duration(took))).unwrap_or_default();
        let name = one_line(&event.name);
        lines.push(format!(
            "{above}{fork} {kind}{}{times}{took}\n",
            truncate_str(&name, 72 - 3 * depth, "…")
        ));
    }
    lines.into_iter().rev().collect()
}
