//! OpenAI Chat Completions.

use std::collections::BTreeMap;

use serde_json::Value;

use super::content::{self, blocks, limit, list, owned, piece, said, text};
use super::openai;
use super::types::{ReadReply, Reply, Request, Says};
use crate::transcript::neutral::Output;

pub fn request(body: &Value) -> Result<Request, String> {
    // A reply in this format doesn't say how many searches it made.
    let unpriced = ["audio", "prediction", "web_search_options"];
    let mut request = openai::new_request(body, &unpriced)?;
    request.effort = owned(&body["reasoning_effort"]).or(owned(&body["reasoning"]["effort"]));
    request.output_limit = limit(body, "max_completion_tokens")?.max(limit(body, "max_tokens")?);
    request.samples = limit(body, "n")?.unwrap_or(1).max(1);
    request.hides_usage = body["stream"] == true && body["stream_options"]["include_usage"] != true;
    let settings = ["response_format", "tool_choice", "functions"];
    request.pieces.extend(content::settings(body, &settings));
    for message in list(&body["messages"]) {
        let role = text(&message["role"]);
        let content = &message["content"];
        if role == "tool" {
            request.pieces.push(content::tool_result(message, &message["tool_call_id"], content));
            continue;
        }
        openai::check_media(content)?;
        request.pieces.extend(blocks(content).iter().map(|block| said(role, block)));
        let calls = list(&message["tool_calls"]).iter();
        request.pieces.extend(calls.map(|call| piece(role, call, Says::Echo(call.to_string()))));
        let unshown = ["name", "function_call", "reasoning", "reasoning_content", "refusal"];
        request.pieces.extend(content::settings(message, &unshown));
    }
    Ok(request)
}

#[derive(Default)]
pub struct ReplyReader {
    reply: Reply,
    text: String,
    thinking_bytes: u64,
    /// The id, name and input of each call, by its index.
    calls: BTreeMap<u64, [String; 3]>,
    finished: bool,
    only_usage: bool,
}

impl ReadReply for ReplyReader {
    fn read(&mut self, data: &[u8]) -> bool {
        self.only_usage = false;
        if data.trim_ascii() == b"[DONE]" {
            self.finished = true;
            return true;
        }
        let event: Value = serde_json::from_slice(data).unwrap_or_default();
        if !event["error"].is_null() {
            self.reply.error = Some(event.to_string());
            return true;
        }
        self.reply.id = owned(&event["id"]).or(self.reply.id.take());
        for choice in list(&event["choices"]) {
            self.reply.truncated |= choice["finish_reason"] == "length";
            self.finished |= choice["finish_reason"].is_string() || choice["message"].is_object();
            if content::count(&choice["index"]) == 0 {
                self.extend(choice.get("message").unwrap_or(&choice["delta"]));
            }
        }
        let has_words = !self.text.is_empty() || self.thinking_bytes > 0 || !self.calls.is_empty();
        self.reply.begun = has_words || self.finished;
        openai::read_usage(&mut self.reply, &event, "prompt", "completion");
        self.only_usage = list(&event["choices"]).is_empty() && event["usage"].is_object();
        false
    }

    fn saw_only_usage(&self) -> bool {
        self.only_usage
    }

    fn has_output(&self) -> bool {
        self.reply.begun
    }

    fn finish(&mut self) -> Reply {
        let Self { mut reply, text, thinking_bytes: bytes, calls, finished, .. } =
            std::mem::take(self);
        // Some servers give a running count with every chunk.
        reply.usage_so_far = reply.usage.take_if(|_| !finished);
        reply.output.extend((bytes > 0).then_some(Output::Thinking { bytes }));
        reply.output.extend((!text.is_empty()).then_some(Output::Text { text }));
        let calls = calls.into_values();
        reply.output.extend(calls.map(|[id, name, input]| Output::ToolCall { id, name, input }));
        reply
    }
}

impl ReplyReader {
    fn extend(&mut self, message: &Value) {
        self.text += &content::words(&message["content"]);
        let thinking = message["reasoning_content"].as_str().or(message["reasoning"].as_str());
        self.thinking_bytes += thinking.map_or(0, str::len) as u64;
        for (position, call) in list(&message["tool_calls"]).iter().enumerate() {
            let index = call["index"].as_u64().unwrap_or(position as u64);
            let [id, name, input] = self.calls.entry(index).or_default();
            if id.is_empty() {
                *id += text(&call["id"]);
            }
            *name += text(&call["function"]["name"]);
            *input += text(&call["function"]["arguments"]);
        }
    }
}
