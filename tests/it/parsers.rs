//! The fuzzer's checks, on a few whole inputs that are cut and garbled by seed.

#[path = "../fuzz/parsers.rs"]
mod feeds;

use loopgauge::internals::provider::wire::Framing;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::support::sessions::Claude;

const STREAM: &str = "data: {\"type\":\"message_start\",\"message\":{\"usage\":{\"input_tokens\":9}}}\n\n\
    data: {\"type\":\"message_delta\",\"usage\":{\"output_tokens\":18446744073709551615}}\r\n\r\n";
const OUTPUT: &str = "running 2 tests\ntest é ... ok\ntest result: FAILED. 1 passed; 1 failed\n\
    --- FAIL: TestA (0.1s)\nok 1 - b\n1..1\nTests: 3 passed, 3 total\n#[cfg(test)]\nmod tests { '}' }\n";

#[test]
fn garbled_input_breaks_no_parser() {
    let folder = tempfile::tempdir().unwrap();
    let session = Claude::new("a").user("Hi").calls("m", "Bash", json!({"command": "ls"}), [9; 4]);
    let session = std::fs::read(session.result("m", "ok").write(folder.path().join("s.jsonl")));
    let mut dice = ChaCha8Rng::seed_from_u64(1);
    let frame = Framing::Aws.pack(STREAM.as_bytes()).to_vec();
    let samples: [Vec<u8>; feeds::ALL.len()] =
        [STREAM.into(), frame, session.unwrap(), OUTPUT.into()];
    for ((_, feed), whole) in feeds::ALL.iter().zip(samples) {
        for _ in 0..100 {
            let mut bytes: Vec<u8> = whole.clone();
            let at = dice.random_range(0..bytes.len());
            bytes[at] = dice.random();
            feed(&bytes);
            feed(&bytes[..at]);
        }
    }
}
