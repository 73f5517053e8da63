//! Bedrock's stream: binary frames, each with one Messages event in base64.
//!
//! A frame is its length, its headers' length, a checksum of those two, the headers, the payload,
//! and a checksum of all before it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::body::{error_body, error_message};
use super::stream::StreamEvent;
use crate::experiment::text::lossy;

/// The format's own limits.
const MAX_FRAME_BYTES: usize = 16 << 20;
const MAX_HEADER_BYTES: usize = 128 << 10;
const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
const STRING_TYPE: u8 = 7;

/// Holds what has come of a frame until the rest does.
#[derive(Default)]
pub struct FrameSplitter {
    pending: Vec<u8>,
}

fn checksum(bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_be_bytes()
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

impl FrameSplitter {
    /// The events that these bytes complete. After an error, nothing more can be read.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<StreamEvent>, String> {
        self.pending.extend(bytes);
        let mut events = Vec::new();
        let mut rest = &self.pending[..];
        while let Some(frame) = first_frame(rest)? {
            events.push(StreamEvent { raw: frame.to_vec(), data: data_of(frame)? });
            rest = &rest[frame.len()..];
        }
        let read = self.pending.len() - rest.len();
        self.pending.drain(..read);
        Ok(events)
    }
}

fn first_frame(bytes: &[u8]) -> Result<Option<&[u8]>, String> {
    let Some(prelude) = bytes.get(..PRELUDE_BYTES) else { return Ok(None) };
    let (length, header_length) = (number(&prelude[..4]), number(&prelude[4..8]));
    if checksum(&prelude[..8]) != prelude[8..]
        || length < PRELUDE_BYTES + header_length + CHECKSUM_BYTES
    {
        return Err("a frame of its stream is damaged".into());
    }
    if length > MAX_FRAME_BYTES || header_length > MAX_HEADER_BYTES {
        return Err("a frame of its stream is larger than the format allows".into());
    }
    Ok(bytes.get(..length))
}

/// An exception becomes the Messages event for an error.
fn data_of(frame: &[u8]) -> Result<Vec<u8>, String> {
    let damaged = || "a frame of its stream is damaged".to_owned();
    let (content, sum) = frame.split_at(frame.len() - CHECKSUM_BYTES);
    let (headers, payload) = content[PRELUDE_BYTES..].split_at(number(&frame[4..8]));
    let headers = read_headers(headers).filter(|_| checksum(content) == sum).ok_or_else(damaged)?;
    let header = |name: &str| Some(lossy(headers.iter().find(|it| it.0 == name.as_bytes())?.1));
    if let Some(kind) = header(":exception-type").or(header(":error-code")) {
        let message =
            header(":error-message").map_or_else(|| error_message(&lossy(payload)), String::from);
        return Ok(error_body(&kind, &message).into());
    }
    let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
    BASE64_STANDARD.decode(payload["bytes"].as_str().unwrap_or_default()).map_err(|_| damaged())
}

/// Each name with its value.
fn read_headers(mut rest: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let mut headers = Vec::new();
    while let Some(name_length) = rest.split_off_first() {
        let name = rest.split_off(..usize::from(*name_length))?;
        let length = match rest.split_off_first()? {
            0 | 1 => 0,
            2 => 1,
            3 => 2,
            4 => 4,
            5 | 8 => 8,
            6 | 7 => number(rest.split_off(..2)?),
            9 => 16,
            _ => return None,
        };
        headers.push((name, rest.split_off(..length)?));
    }
    Some(headers)
}

/// The frame for a Messages event.
pub fn frame(data: &[u8]) -> Vec<u8> {
    let event: Value = serde_json::from_slice(data).unwrap_or_default();
    let (kind, name, payload) = match event["type"] == "error" {
        true => {
            ("exception", "internalServerException", json!({"message": event["error"]["message"]}))
        }
        false => ("event", "chunk", json!({"bytes": BASE64_STANDARD.encode(data)})),
    };
    let mut headers = Vec::new();
    let kind_header = format!(":{kind}-type");
    for (name, value) in
        [(":message-type", kind), (&kind_header, name), (":content-type", "application/json")]
    {
        let length = (value.len() as u16).to_be_bytes();
        headers.extend(
            [&[name.len() as u8], name.as_bytes(), &[STRING_TYPE], &length, value.as_bytes()]
                .concat(),
        );
    }
    let payload = payload.to_string();
    let length = PRELUDE_BYTES + headers.len() + payload.len() + CHECKSUM_BYTES;
    let mut frame = [length, headers.len()].map(|it| (it as u32).to_be_bytes()).concat();
    frame.extend(checksum(&frame));
    frame.extend([&headers, payload.as_bytes()].concat());
    frame.extend(checksum(&frame));
    frame
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_frame_past_the_limit_is_refused_at_its_first_bytes() {
        let mut prelude = [MAX_FRAME_BYTES as u32 + 1, 0].map(u32::to_be_bytes).concat();
        prelude.extend(checksum(&prelude));
        assert!(FrameSplitter::default().push(&prelude).unwrap_err().contains("larger"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn events_are_the_same_however_the_bytes_are_cut(events: Vec<Vec<u8>>, size in 1..400_usize) {
            let stream: Vec<u8> = events.iter().flat_map(|data| frame(data)).collect();
            let mut splitter = FrameSplitter::default();
            let read = stream.chunks(size).flat_map(|bytes| splitter.push(bytes).unwrap());
            prop_assert_eq!(read.map(|event| event.data).collect::<Vec<_>>(), events);
        }

        #[test]
        fn a_changed_byte_is_always_noticed(data: Vec<u8>, at: prop::sample::Index, change in 1..=255_u8) {
            let mut frame = frame(&data);
            *at.get_mut(&mut frame) ^= change;
            prop_assert!(FrameSplitter::default().push(&frame).is_err());
        }

        /// Random bytes would never get past the checksums.
        #[test]
        fn any_content_under_right_checksums_is_read_or_refused(
            content in prop::collection::vec(0..12_u8, 0..60),
            header_length in 0..70_usize,
        ) {
            let length = PRELUDE_BYTES + content.len() + CHECKSUM_BYTES;
            let mut frame = [length, header_length].map(|it| (it as u32).to_be_bytes()).concat();
            frame.extend(checksum(&frame));
            frame.extend(&content);
            frame.extend(checksum(&frame));
            let read = FrameSplitter::default().push(&frame).map(|events| events.len());
            prop_assert!(read.is_err() || read == Ok(1) && header_length <= content.len());
        }
    }
}
