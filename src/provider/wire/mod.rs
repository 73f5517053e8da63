//! The providers' three wire formats, read into one form.

mod body;
mod chat;
mod content;
mod form;
mod messages;
mod openai;
mod responses;
mod stream;

pub use body::{Decoder, amend, error_body, error_message};
pub use form::{Format, Piece, Reader, Reply, Request, Says, Size};
pub use stream::Events;

/// The error says why the request can't be priced.
pub fn read_request(format: Format, body: &[u8]) -> Result<Request, String> {
    let body = serde_json::from_slice(body).map_err(|error| format!("it is not JSON: {error}"))?;
    match format {
        Format::Messages => messages::request(&body),
        Format::Responses => responses::request(&body),
        Format::Chat => chat::request(&body),
    }
}

pub fn reader(format: Format) -> Box<dyn Reader> {
    match format {
        Format::Messages => Box::<messages::ReplyReader>::default(),
        Format::Responses => Box::<responses::ReplyReader>::default(),
        Format::Chat => Box::<chat::ReplyReader>::default(),
    }
}
