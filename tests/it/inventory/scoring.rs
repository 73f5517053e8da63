//! Redundancy and the scorecard.

use std::collections::BTreeSet;

use loopgauge::internals::inventory::bands::Light::*;
use loopgauge::internals::inventory::bands::Scorecard;
use loopgauge::internals::inventory::redundancy::redundancy;
use proptest::prelude::*;
use serde_json::json;

use super::fixtures::*;

#[test]
fn two_files_of_the_same_twenty_words_are_half_repeated_and_contain_each_other() {
    let text = words("w", 20);
    let project = with(&[(".claude/commands/a.md", &text), (".claude/commands/b.md", &text)]);
    let pair = json!({"a": ".claude/commands/a.md", "b": ".claude/commands/b.md", "containment": 100.0, "shared": 13});
    assert_eq!(
        project.json(&["inventory"])["redundancy"],
        json!({"pct": 50.0, "occurrences": 26, "repeated": 13, "driftingPairs": 1, "topPairs": [pair]})
    );
}

#[test]
fn case_punctuation_and_fenced_code_make_no_difference_in_any_script() {
    let plain = "один два τρία λόγος 五 ستة हिन्दी 8 nine";
    let marked = "**ОДИН**, Два-ΤΡΊΑ ΛΌΓΟΣ\n```sh\nother words\n```\n五。ستة ✔️ हिन्दी_8 (Nine)";
    let (corpus, _) = redundancy(&[("a", plain), ("b", marked)]);
    assert_eq!((corpus.occurrences, corpus.repeated), (4, 2));
}

#[test]
fn a_short_text_is_one_shingle_and_a_file_can_repeat_itself() {
    let twice = words("w", 10).repeat(2);
    let (corpus, within) =
        redundancy(&[("a", "Be brief."), ("b", "be brief"), ("c", "..."), ("d", &twice)]);
    assert_eq!((corpus.occurrences, corpus.repeated, corpus.top_pairs.len()), (2 + 13, 1 + 3, 1));
    assert_eq!(within, [0.0, 0.0, 0.0, 300.0 / 13.0]);
}

#[test]
fn a_pair_is_listed_from_fifteen_percent_of_its_smaller_file() {
    for (shared_words, listed) in [(22, vec![15.0]), (21, vec![])] {
        let shared = words("s", shared_words);
        let (small, large) =
            (shared.clone() + &words("a", 107 - shared_words), shared + &words("b", 500));
        let pairs = redundancy(&[("a", &small), ("b", &large)]).0.top_pairs;
        assert_eq!(pairs.iter().map(|pair| pair.containment).collect::<Vec<_>>(), listed);
    }
}

#[test]
fn each_band_starts_at_its_figure_and_overall_is_the_worst() {
    let lengths = [11_999, 12_000, 17_999, 18_000].map(|tokens| Scorecard::new(tokens, 0.0, 0));
    let shares = [11.99, 12.0, 24.99, 25.0].map(|pct| Scorecard::new(0, pct, 0));
    let drifts = [1, 2, 4, 5].map(|pairs| Scorecard::new(0, 0.0, pairs));
    let lights = [Green, Amber, Amber, Red];
    assert_eq!(lengths.map(|it| [it.length, it.overall]), lights.map(|it| [it; 2]));
    assert_eq!(shares.map(|it| [it.redundancy, it.overall]), lights.map(|it| [it; 2]));
    assert_eq!(drifts.map(|it| [it.drift_risk, it.overall]), lights.map(|it| [it; 2]));
}

#[test]
fn an_artifact_is_listed_as_oversized_from_four_thousand_tokens() {
    let project = with(&[]);
    for size in [3_999, 4_000, 7_999, 8_000] {
        project.repo.write(&format!(".claude/commands/{size}.md"), filler(size));
    }
    let oversized = &project.json(&["inventory"])["oversized"];
    assert_eq!(each(oversized, "tokens"), [8_000, 7_999, 4_000]);
    assert_eq!(each(oversized, "band"), ["red", "amber", "amber"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    /// Files are made of passages, of which the first few are common.
    #[test]
    fn the_top_pairs_are_those_that_comparing_every_pair_finds(
        files in prop::collection::vec(prop::collection::vec(prop_oneof![0..3_usize, 0..60_usize], 1..7), 0..24)
    ) {
        let passage = |number: &usize| words(&format!("p{number}x"), 3 + number * 7 % 19);
        let texts: Vec<String> = files.iter().map(|file| file.iter().map(passage).collect()).collect();
        let shingles = |text: &String| -> Vec<String> {
            let words: Vec<_> = text.split_whitespace().collect();
            words.windows(words.len().min(8)).map(|run| run.join(" ")).collect()
        };
        let sets: Vec<BTreeSet<String>> = texts.iter().map(|text| shingles(text).into_iter().collect()).collect();
        let overlap = |a: usize, b: usize| {
            100.0 * sets[a].intersection(&sets[b]).count() as f64 / sets[a].len().min(sets[b].len()) as f64
        };
        let mut all: Vec<f64> = (0..sets.len()).flat_map(|a| (0..a).map(move |b| overlap(a, b))).collect();
        all.retain(|overlap| *overlap >= 15.0);
        all.sort_by(|a, b| b.total_cmp(a));
        all.truncate(12);

        let names: Vec<String> = (0..texts.len()).map(|number| number.to_string()).collect();
        let named: Vec<_> = names.iter().zip(&texts).map(|(name, text)| (&**name, &**text)).collect();
        let (corpus, _) = redundancy(&named);
        prop_assert_eq!(corpus.top_pairs.iter().map(|pair| pair.containment).collect::<Vec<_>>(), all);
        for pair in &corpus.top_pairs {
            prop_assert_eq!(pair.containment, overlap(pair.a.parse()?, pair.b.parse()?));
        }
        let distinct = sets.iter().flatten().collect::<BTreeSet<_>>().len();
        prop_assert_eq!(corpus.repeated as usize, texts.iter().flat_map(shingles).count() - distinct);
    }
}
