//! An offline inventory of synthetic projects, from the walk to the scorecard.

use std::fs;
use std::path::Path;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use loopgauge::internals::inventory::gather::gather;
use loopgauge::internals::inventory::measure::{count_offline, measure};
use loopgauge::internals::inventory::tree::Disk;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const WORDS: &str = include_str!("../docs/attempts.md");

/// Each skill has some 650 words. A fifth of them are in every skill, so every pair overlaps, and
/// another fifth is in one skill of fifty.
fn write_skills(root: &Path, count: usize) {
    let (words, mut random): (Vec<_>, _) = (
        WORDS.split_whitespace().filter(|it| !it.starts_with("```")).collect(),
        ChaCha8Rng::seed_from_u64(1),
    );
    let mut passage = |least: usize| {
        let length = random.random_range(least..least * 3 / 2);
        (0..length)
            .map(|_| words[random.random_range(0..words.len())])
            .collect::<Vec<_>>()
            .join(" ")
    };
    let (common, shared): (_, Vec<_>) = (passage(110), (0..50).map(|_| passage(110)).collect());
    for number in 0..count {
        let folder = root.join(format!(".claude/skills/s{number}"));
        let head =
            format!("---\nname: s{number}\ndescription: Does thing {number}.\nlayer: stack\n---");
        let text =
            [&head, &common, &shared[number % 50], &passage(300)].map(String::as_str).join("\n\n");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("SKILL.md"), text).unwrap();
    }
}

fn inventory(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("inventory");
    group.sample_size(10).sampling_mode(SamplingMode::Flat).warm_up_time(Duration::from_secs(1));
    for count in [2_000, 20_000] {
        let root = tempfile::tempdir().unwrap();
        write_skills(root.path(), count);
        group.bench_function(format!("{count} artifacts"), |bench| {
            bench.iter(|| {
                let context = gather(&Disk(root.path().to_owned())).unwrap();
                measure(&context, count_offline(&context), &Default::default())
            })
        });
    }
}

criterion_group!(benches, inventory);
criterion_main!(benches);
