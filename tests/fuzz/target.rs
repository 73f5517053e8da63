//! Feeds the parsers that `PARSERS` names: `streams`, `aws-events`, `transcripts` or `test-output`.

#![no_main]

mod parsers;

use std::sync::LazyLock;

static FEED: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("PARSERS").unwrap_or_default();
    parsers::ALL.iter().find(|(known, _)| *known == name).expect("set PARSERS").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| FEED(bytes));
