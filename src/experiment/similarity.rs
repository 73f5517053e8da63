//! How alike two graded patches are.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::grade::{Grade, weighted_percent};
use super::pass_criteria::RequiredTests;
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
        let commands = commands.map(|passed| Some(RequiredTests::of_command("", passed?)));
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::experiment::grade::Visible;
    use crate::experiment::grade::tests::grades;

    const WEIGHTS: SimilarityWeights =
        SimilarityWeights { behavior: 70.0, structure: 20.0, text: 10.0 };

    fn patch(file: &str, old: &str, new: &str) -> Patch {
        Patch(format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-{old}\n+{new}\n"))
    }

    #[test]
    fn the_three_parts_are_weighed() {
        let grade = |missed: &[&str]| Grade {
            visible: Visible { test: Some(true), ..Visible::default() },
            requirements: Some(RequiredTests {
                total: 3,
                missed: missed.iter().map(|&it| it.into()).collect(),
            }),
            ..Grade::default()
        };
        let (a, b) = (patch("f", "x  = 1", "x = y"), patch("f", "x = 1", "x = z"));
        // Three outcomes of four agree. The file, one name of three and one line of three are shared.
        let expected = 70.0 * 0.75 + 20.0 * (1.0 + 1.0 / 3.0) / 2.0 + 10.0 / 3.0;
        assert!(
            (similarity((&a, &grade(&[])), (&b, &grade(&["t"])), &WEIGHTS) - expected).abs() < 1e-9
        );
    }

    fn patches() -> impl Strategy<Value = Patch> {
        ("[fg]", "[-+ab ]{0,4}", "[-+ab ]{0,4}")
            .prop_map(|(file, old, new)| patch(&file, &old, &new))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_is_a_symmetric_percentage_and_100_for_the_same(a in (patches(), grades()), b in (patches(), grades())) {
            let (a, b) = ((&a.0, &a.1), (&b.0, &b.1));
            prop_assert!((0.0..=100.0).contains(&similarity(a, b, &WEIGHTS)));
            prop_assert_eq!(similarity(a, b, &WEIGHTS), similarity(b, a, &WEIGHTS));
            prop_assert_eq!(similarity(a, a, &WEIGHTS), 100.0);
        }
    }
}
