//! Splits a stream of bytes into server-sent events.

/// Holds what has come of an event until its blank line does.
#[derive(Default)]
pub struct StreamSplitter {
    pending: Vec<u8>,
    /// Where the line that is not yet complete begins.
    line: usize,
    data: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct StreamEvent {
    /// As it came, to be passed on.
    pub raw: Vec<u8>,
    pub data: Vec<u8>,
}

impl StreamSplitter {
    /// The events that these bytes complete.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<StreamEvent> {
        let mut events = Vec::new();
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.pending.extend(part);
            if part.ends_with(b"\n") && self.end_line() {
                events.push(self.take());
            }
        }
        events
    }

    /// What is left when the stream ends without a blank line.
    pub fn rest(&mut self) -> StreamEvent {
        self.end_line();
        self.take()
    }

    /// True if the line is blank.
    fn end_line(&mut self) -> bool {
        let line = self.pending[self.line..].trim_ascii_end();
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend(data.trim_ascii_start());
            self.data.push(b'\n');
        }
        self.line = self.pending.len();
        line.is_empty()
    }

    fn take(&mut self) -> StreamEvent {
        let Self { pending: raw, data, .. } = std::mem::take(self);
        StreamEvent { raw, data }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const STREAM: &[u8] =
        b": ping\n\nevent: a\r\ndata: {\"x\":\r\ndata:1}\r\n\r\ndata: \xc3\xa9\n\ndata: [DONE]";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn events_are_the_same_however_the_bytes_are_cut(size in 1..STREAM.len()) {
            let mut splitter = StreamSplitter::default();
            let mut events: Vec<_> = STREAM.chunks(size).flat_map(|c| splitter.push(c)).collect();
            events.push(splitter.rest());
            let data: Vec<_> = events.iter().map(|e| str::from_utf8(&e.data).unwrap()).collect();
            prop_assert_eq!(data, ["", "{\"x\":\n1}\n", "é\n", "[DONE]\n"]);
            prop_assert_eq!(events.into_iter().flat_map(|e| e.raw).collect::<Vec<_>>(), STREAM);
        }
    }
}
