//! How fast lessons and cards are read from `records/`, on synthetic episodes.

use criterion::{Criterion, criterion_group, criterion_main};
use loopgauge::internals::project::state::StateFolder;
use loopgauge::internals::weave::episode::{
    About, Episode, EpisodeFacts, LessonObservation, LessonPattern,
};
use loopgauge::internals::weave::records::{cards, lessons};

const EPISODES: usize = 5_000;

/// With one observation, of `subjects` different ones.
fn episode(number: usize, subjects: usize) -> Episode {
    let about = About {
        id: format!("{number:020}"),
        task: Some(format!("task-{}", number % 500).into()),
        model: Some(format!("model-{}", number % 7)),
        ..About::default()
    };
    let evidence = EpisodeFacts {
        goal: Some("Mend the parser, so that it reads a header that ends in a comma".into()),
        done_when: Some("The task's hidden checks pass".into()),
        closed: Some(true),
        verification_path: Some(true),
        acceptance_met: Some(!number.is_multiple_of(3)),
        ..EpisodeFacts::default()
    };
    let subject = format!("program-{}", number % subjects);
    let observations =
        vec![LessonObservation { kind: LessonPattern::CommandNotFound, subject, counter: false }];
    Episode { observations, ..Episode::new(about, "operator", evidence) }
}

fn reading(criterion: &mut Criterion) {
    for subjects in [10, 2_500] {
        let folder = tempfile::tempdir().unwrap();
        let state = StateFolder::in_project(folder.path());
        cards::record(&state, (0..EPISODES).map(|number| episode(number, subjects))).unwrap();
        assert_eq!(lessons::lessons(&state).unwrap().body.lessons.len(), subjects);
        criterion.bench_function(&format!("{subjects} lessons from 5,000 observations"), |bench| {
            bench.iter(|| lessons::lessons(&state).unwrap())
        });
        if subjects == 10 {
            criterion.bench_function("5,000 cards", |bench| {
                bench.iter(|| cards::cards(&state, None).unwrap())
            });
        }
    }
}

criterion_group! { name = benches; config = Criterion::default().sample_size(20); targets = reading }
criterion_main!(benches);
