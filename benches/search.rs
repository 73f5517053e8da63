//! How fast the search chooses, on synthetic outcomes.

#[path = "../tests/support/tables.rs"]
mod tables;

use criterion::{Criterion, criterion_group, criterion_main};
use loopgauge::internals::experiment::money::Usd;
use loopgauge::internals::search::allocation::next;
use loopgauge::internals::search::evidence::{Evidence, Slot, State};
use tables::{Skill, made_up};

fn arms(count: usize) -> Vec<Skill> {
    (0..count)
        .map(|arm| Skill {
            solved: 0.88,
            unsolved: 0.15,
            catches: 0.5,
            cost: 0.05 + 0.6 * arm as f64 / count as f64,
        })
        .collect()
}

fn search(criterion: &mut Criterion) {
    let table = made_up(200, 0.7, &arms(6), 1);
    let space = table.space(0.95);
    criterion.bench_function("a replay of 200 tasks and 7 arms", |bench| {
        bench.iter(|| table.replay(&space, Usd::nearest(10_000.0)))
    });

    let table = made_up(5_000, 0.7, &arms(99), 1);
    let (space, mut evidence) = (table.space(0.95), Evidence::default());
    for cell in table.cells().filter(|cell| cell.slot == Slot::First && cell.task < 4_990) {
        evidence.set(cell, table.get(cell).cloned().map_or(State::Open, State::Seen));
    }
    criterion.bench_function("a choice among 5,000 tasks and 100 arms, nearly all seen", |bench| {
        bench.iter(|| next(&space, &evidence, Usd::nearest(10_000.0)));
    });
}

criterion_group! { name = benches; config = Criterion::default().sample_size(20); targets = search }
criterion_main!(benches);
