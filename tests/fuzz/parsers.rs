//! What has to hold for any bytes at all. The fuzzer and a seeded test both call these.

use loopgauge::internals::experiment::patch::Patch;
use loopgauge::internals::experiment::test_results::TestResults;
use loopgauge::internals::provider::wire::{self, Framing, WireFormat};
use loopgauge::internals::transcript::discovery::discover;
use loopgauge::internals::transcript::session::Detail;
use loopgauge::internals::trial::checks::readers::{junit, read_output};
use loopgauge::internals::trial::checks::rust_tests;
use loopgauge::internals::usage::attempt::LedgerInputs;
use loopgauge::internals::usage::ledger::literate::Literate;
use loopgauge::internals::usage::trace::events::trace;

type Feed = fn(&[u8]);

pub const ALL: [(&str, Feed); 4] = [
    ("streams", streams),
    ("aws-events", aws_events),
    ("transcripts", transcripts),
    ("test-output", test_output),
];

fn events(framing: Framing, bytes: &[u8], size: usize) -> Result<Vec<wire::StreamEvent>, String> {
    let mut splitter = framing.splitter();
    let parts = bytes.chunks(size).map(Some).chain([None]);
    Ok(parts
        .map(|part| splitter.push(part))
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .flatten()
        .collect())
}

/// Random bytes seldom have the right checksums, so they also go in as a frame's content.
fn aws_events(bytes: &[u8]) {
    let framed = [Framing::Aws.pack(bytes), Framing::Aws.pack(b"{}")].concat();
    let whole = events(Framing::Aws, &framed, usize::MAX).unwrap();
    assert_eq!(whole.iter().map(|event| &*event.data).collect::<Vec<_>>(), [bytes, b"{}"]);
    assert_eq!(whole, events(Framing::Aws, &framed, bytes.len() % 7 + 1).unwrap());
    let cut = events(Framing::Aws, bytes, bytes.len() % 7 + 1);
    assert_eq!(cut.ok(), events(Framing::Aws, bytes, usize::MAX).ok());
}

/// No byte is lost on its way to the agent, and where the bytes are cut changes no usage.
fn streams(bytes: &[u8]) {
    let whole = events(Framing::ServerSent, bytes, usize::MAX).unwrap();
    assert_eq!(whole, events(Framing::ServerSent, bytes, bytes.len() % 7 + 1).unwrap());
    assert_eq!(whole.iter().flat_map(|event| event.raw.clone()).collect::<Vec<_>>(), bytes);
    for format in [WireFormat::Messages, WireFormat::Responses, WireFormat::Chat] {
        let (mut streamed, mut plain) = (wire::reader(format), wire::reader(format));
        whole.iter().for_each(|event| _ = streamed.read(&event.data));
        plain.read(bytes);
        for usage in [streamed.finish().usage, plain.finish().usage].into_iter().flatten() {
            assert!(usage.tokens.prompt() <= usage.tokens.total());
        }
        _ = wire::read_request(format, bytes);
    }
    wire::error_message(&String::from_utf8_lossy(bytes));
}

fn transcripts(bytes: &[u8]) {
    let file = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let Ok(found) = discover(&[file.path().to_owned()]) else { return };
    for session in found.sessions {
        let Ok(transcript) = session.read(Detail::Full) else { continue };
        trace(&transcript);
        let evidence = LedgerInputs { transcript: &transcript, bills: &[], reported_cost: None };
        evidence.tally(&Literate::new(&[]).unwrap(), true);
    }
}

/// Also the two other things that an agent writes and grading reads: patches and Rust source.
fn test_output(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    read_output(&text);
    junit::read(&text, &mut TestResults::default());
    Patch(text.to_string()).files();
    assert!(rust_tests::without_tests(&text).len() <= text.len());
    rust_tests::graft(&text, &text);
}
