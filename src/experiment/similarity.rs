//! How alike two graded patches are.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::bar::Tally;
use super::grade::{Grade, weighted_percent};
use super::patch::{FileDiff, Patch};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SimilarityWeights {
    pub behavior: f64,
    pub structure: f64,
    pub text: f64,
}

/// From 0 to 100.
pub fn similarity(a: (&Patch, &Grade), b: (&Patch, &Grade), weights: &SimilarityWeights) -> f64 {
    let files = [a.0.files(), b.0.files()];
    let paths = files.each_ref().map(|files| files.iter().map(|file| &file.path).collect());
    let identifiers =
        files.each_ref().map(|files| files.iter().flat_map(FileDiff::identifiers).collect());
    let lines = files.each_ref().map(|files| files.iter().flat_map(changed_lines).collect());
    weighted_percent(&[
        (weights.behavior, agreement(a.1, b.1)),
        (weights.structure, Some((jaccard(paths) + jaccard(identifiers)) / 2.0)),
        (weights.text, Some(jaccard(lines))),
    ])
}

/// The share of checks and tests with the same outcome, among those that both grades have.
fn agreement(a: &Grade, b: &Grade) -> Option<f64> {
    let checks = |grade: &Grade| {
        let visible = grade.visible;
        let commands = [visible.build, visible.test, visible.lint, visible.typecheck];
        let commands = commands.map(|passed| Some(Tally::of_command("", passed?)));
        commands.into_iter().chain([grade.requirements.clone(), grade.regression.clone()])
    };
    let (mut total, mut different) = (0, 0);
    for (a, b) in checks(a).zip(checks(b)).filter_map(|(a, b)| a.zip(b)) {
        total += a.total.max(b.total).max(a.missed.union(&b.missed).count());
        different += a.missed.symmetric_difference(&b.missed).count();
    }
    (total > 0).then(|| 1.0 - different as f64 / total as f64)
}

fn changed_lines(file: &FileDiff) -> Vec<String> {
    let signed = [('+', &file.added), ('-', &file.removed)];
    let lines = signed.into_iter().flat_map(|(sign, lines)| {
        let words = lines.iter().map(|line| line.split_whitespace().collect::<Vec<_>>());
        words
            .filter(|words| !words.is_empty())
            .map(move |words| format!("{sign}{}", words.join(" ")))
    });
    lines.collect()
}

fn jaccard<T: Ord>([a, b]: [BTreeSet<T>; 2]) -> f64 {
    match a.union(&b).count() {
        0 => 1.0,
        all => a.intersection(&b).count() as f64 / all as f64,
    }
}
