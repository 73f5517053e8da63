//! The two ways in which a stream's events are packed.

use serde_json::{Value, json};

use super::aws_events::{self, FrameSplitter};
use super::stream::{StreamEvent, StreamSplitter};
use super::types::WireFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    ServerSent,
    Aws,
}

pub enum EventSplitter {
    ServerSent(StreamSplitter),
    Aws(FrameSplitter),
}

impl Framing {
    /// `None` for a body that is no stream.
    pub fn of(content_type: &[u8]) -> Option<Self> {
        let is_it = |framing: &Self| content_type.starts_with(framing.content_type().as_bytes());
        [Self::ServerSent, Self::Aws].into_iter().find(is_it)
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::ServerSent => "text/event-stream",
            Self::Aws => "application/vnd.amazon.eventstream",
        }
    }

    pub fn splitter(self) -> EventSplitter {
        match self {
            Self::ServerSent => EventSplitter::ServerSent(StreamSplitter::default()),
            Self::Aws => EventSplitter::Aws(FrameSplitter::default()),
        }
    }

    /// The bytes of an event with this JSON.
    pub fn pack(self, data: &[u8]) -> Vec<u8> {
        if self == Self::Aws {
            return aws_events::frame(data);
        }
        let event: Value = serde_json::from_slice(data).unwrap_or_default();
        let name = event["type"].as_str().map(|name| format!("event: {name}\n"));
        format!("{}data: {event}\n\n", name.unwrap_or_default()).into()
    }

    /// What a client takes as a sign of life, and as nothing else.
    pub fn keepalive(self, format: WireFormat) -> Vec<u8> {
        match format {
            WireFormat::Messages => self.pack(br#"{"type":"ping"}"#),
            WireFormat::Responses => self.pack(br#"{"type":"keepalive"}"#),
            WireFormat::Chat => b": keepalive\n\n".into(),
        }
    }

    /// The event that ends a stream with the `error` object of a refusal.
    pub fn failure(self, format: WireFormat, error: Value) -> Vec<u8> {
        let event = match format {
            WireFormat::Messages => json!({"type": "error", "error": error}),
            WireFormat::Responses => {
                json!({"type": "response.failed", "response": {"status": "failed", "error": error}})
            }
            WireFormat::Chat => json!({"error": error}),
        };
        self.pack(event.to_string().as_bytes())
    }
}

impl EventSplitter {
    /// The events that these bytes complete. `None` is the end of the stream.
    pub fn push(&mut self, bytes: Option<&[u8]>) -> Result<Vec<StreamEvent>, String> {
        match (self, bytes) {
            (Self::ServerSent(splitter), Some(bytes)) => Ok(splitter.push(bytes)),
            (Self::ServerSent(splitter), None) => Ok(vec![splitter.rest()]),
            (Self::Aws(splitter), bytes) => splitter.push(bytes.unwrap_or_default()),
        }
    }
}
