//! What `intent analyze`, `intent eval` and `intent draft` found.

use super::figures::{bar, warnings};
use super::intent::judge;
use super::report::SYNTHETIC;
use crate::cli::text::{duration, harmless, labelled, table, wrapped};
use crate::experiment::text::counted;
use crate::intent::agreement::{Score, Scores};
use crate::intent::commands::analyze::{
    CauseFinding, Explained, IntentAnalysis, PhaseFindings, RecurringPattern,
};
use crate::intent::commands::draft::TaskDraft;
use crate::intent::commands::eval::Evaluation;
use crate::wording::figures::word;
use crate::wording::intent::cost;
use crate::wording::table::{left, right};

const MISSING: &str = "missing";

pub fn render(analysis: &IntentAnalysis) -> String {
    let mut text = String::from(if analysis.synthetic { SYNTHETIC } else { "" });
    let time = duration(analysis.requests.iter().map(|it| it.request.work.active_ms).sum());
    text += &match analysis.requests.len() {
        0 => "No request with any work was found.\n".into(),
        1 => format!("The longest request took {time}, without waiting for you.\n\n"),
        count => format!("The {count} longest requests took {time}, without waiting for you.\n\n"),
    };
    text.extend(analysis.requests.iter().map(|it| explained(it, analysis.analyst.is_some())));
    match (&analysis.analyst, &analysis.patterns) {
        (None, _) => {
            text += &labelled(
                "Next",
                "These phases and times were read on this machine. With `--judge MODEL`, analysts explain them and draw patterns.",
            );
        }
        (Some(_), None) => text += &labelled("Patterns", MISSING),
        (Some(_), Some(patterns)) if patterns.is_empty() => text += &labelled("Patterns", "none"),
        (Some(_), Some(patterns)) => {
            text.extend(patterns.iter().map(pattern));
            text += &labelled(
                "Next",
                match patterns[0].lesson {
                    Some(_) => {
                        "`loopgauge weave lessons` lists the candidates, and `weave lessons try LESSON` has the next job measure one."
                    }
                    None => {
                        "`--append` makes these patterns candidate lessons, and pays for nothing again."
                    }
                },
            );
        }
    }
    text.extend(analysis.analyst.iter().map(|name| judge(name, analysis.judging.as_ref())));
    text + &warnings(&analysis.warnings)
}

fn explained(
    Explained { request, rounds, phases, explanation, findings }: &Explained,
    asked: bool,
) -> String {
    let mut text = wrapped(&format!("{}  ", request.id), &request.summary);
    let time = duration(request.work.active_ms);
    let redos = counted(request.corrections, "correction");
    text += &format!(
        "{time} and {} in {}, with {redos}.\n",
        cost(&request.work),
        counted(*rounds, "round")
    );
    let longest = phases.iter().map(|it| it.phase.active_ms).max().unwrap_or(0) as f64;
    let row = |PhaseFindings { phase, findings }: &PhaseFindings| {
        let found = findings.as_ref().map_or(MISSING.into(), |it| it.len().to_string());
        vec![
            format!("{}-{}", phase.first_round, phase.last_round),
            word(&phase.doing),
            duration(phase.active_ms),
            bar(phase.active_ms as f64, longest, 20),
            if asked { found } else { String::new() },
        ]
    };
    let header = [
        left("rounds"),
        left("mostly"),
        right("time"),
        left(""),
        left(if asked { "findings" } else { "" }),
    ];
    text += &table(&header, phases.iter().map(row));
    if asked {
        text += &labelled("Explanation", explanation.as_deref().unwrap_or(MISSING));
        let of_phases = || phases.iter().flat_map(|it| it.findings.clone()).flatten().collect();
        text.extend(findings.clone().unwrap_or_else(of_phases).iter().map(finding));
    }
    text + "\n"
}

fn finding(CauseFinding { cause, what, rounds, active_ms }: &CauseFinding) -> String {
    let run = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs: Vec<String> = rounds.chunk_by(|a, b| a + 1 == *b).map(run).collect();
    let noun = if rounds.len() == 1 { "round" } else { "rounds" };
    labelled(
        &format!("  {}", duration(*active_ms)),
        &format!("{}, {noun} {}: {what}", word(cause), runs.join(", ")),
    )
}

fn pattern(
    RecurringPattern { title, action, rules, count, lesson, .. }: &RecurringPattern,
) -> String {
    let mut text = labelled("Pattern", &format!("{title} ({})", counted(*count, "request")));
    text += &labelled("  Action", action);
    text.extend(rules.iter().map(|rule| labelled("  Rule", rule)));
    text.extend(lesson.iter().map(|id| labelled("  Lesson", id)));
    text + "\n"
}

pub fn draft(draft: &TaskDraft) -> String {
    format!(
        "{}{}",
        if draft.synthetic { "# SYNTHETIC: this request is made up.\n" } else { "" },
        harmless(&draft.yaml)
    )
}

pub fn evaluation(evaluation: &Evaluation) -> String {
    let parts = |it: &Scores| [it.new_requests, it.focus, it.relations];
    let share = |count: usize, score: &Score| format!("{count} of {}", score.of);
    let [new, focus, relations] = parts(&evaluation.scores).map(|it| share(it.agreed, &it));
    let mut text = String::from(if evaluation.synthetic { SYNTHETIC } else { "" });
    text += &wrapped(
        "",
        &format!(
            "The judge `{}` agrees with the labels on {new} counts of new requests, {focus} foci and {relations} relations.",
            evaluation.judge
        ),
    );
    let row = |lead: [&str; 2], cells: [String; 3]| {
        lead.map(String::from).into_iter().chain(cells).collect()
    };
    let rows = evaluation.splits.iter().flat_map(|split| {
        [
            row([&split.name, "the judge"], parts(&split.scores).map(|it| share(it.agreed, &it))),
            row(
                ["", "the commonest label"],
                parts(&split.scores).map(|it| share(it.commonest, &it)),
            ),
        ]
    });
    text += &format!(
        "\n{}\n",
        table(
            &[
                left("split"),
                left("answers of"),
                right("new requests"),
                right("focus"),
                right("relations")
            ],
            rows
        )
    );
    let swept = evaluation.sweep.iter().map(|it| {
        let usual = [(0.5, "used for relations"), (0.65, "used for the other two")];
        let usual = usual.iter().find(|usual| usual.0 == it.threshold).map_or("", |it| it.1);
        row(
            [&format!("{:.2}", it.threshold), usual],
            parts(&it.scores).map(|it| it.agreed.to_string()),
        )
    });
    text += &(table(
        &[left("threshold"), left(""), right("new requests"), right("focus"), right("relations")],
        swept,
    ) + "\n");
    if !evaluation.misses.is_empty() {
        text += &labelled(
            "Misses",
            &format!("{}, which `--json` lists.", counted(evaluation.misses.len(), "input")),
        );
    }
    text + &judge(&evaluation.judge, evaluation.judging.as_ref()) + &warnings(&evaluation.warnings)
}
