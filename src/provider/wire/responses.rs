//! OpenAI Responses.

use serde_json::{Value, json};

use super::content::{self, blocks, limit, list, owned, piece, said, text, words};
use super::openai;
use super::types::{ReadReply, Reply, Request, Says};
use crate::provider::prices::WEB_SEARCH;
use crate::transcript::neutral::Output;

pub fn request(body: &Value) -> Result<Request, String> {
    let mut request = openai::new_request(body, &["background"])?;
    request.effort = owned(&body["reasoning"]["effort"]);
    request.output_limit = limit(body, "max_output_tokens")?;
    request.continues = owned(&body["previous_response_id"]);
    request.samples += list(&body["context_management"]).len() as u64;
    request.pieces.extend(content::settings(body, &["text", "tool_choice", "reasoning"]));
    request.pieces.extend(content::held(body, &["conversation", "prompt"]));
    request.pieces.extend(blocks(&body["instructions"]).iter().map(|block| said("system", block)));
    for item in blocks(&body["input"]) {
        add_item(&mut request, item, body)?;
    }
    Ok(request)
}

fn add_item(request: &mut Request, item: &Value, body: &Value) -> Result<(), String> {
    openai::check_media(&item["content"])?;
    openai::check_media(&item["output"])?;
    if item["type"] != "additional_tools" {
        // A search's result or an update of the configuration can bring tools too.
        for tools in [&item["tools"], &item["tools"]["add"], &item["tools"]["replace"]] {
            openai::check_tools(request, tools, body)?;
        }
    }
    let pieces = &mut request.pieces;
    match text(&item["type"]) {
        _ if item.is_string() => pieces.push(said("user", item)),
        "additional_tools" => openai::add_tools(request, &item["tools"], body)?,
        "message" | "" if item["role"].is_string() => {
            pieces.extend(blocks(&item["content"]).iter().map(|b| said(text(&item["role"]), b)));
        }
        kind if kind.ends_with("_output") => {
            pieces.push(content::tool_result(item, &item["call_id"], &item["output"]));
        }
        kind => {
            let shown = if kind.ends_with("_call") { item.to_string() } else { String::new() };
            let mut piece = piece("assistant", item, Says::Echo(shown));
            // An item with only an id is one that the provider holds.
            piece.size.opaque |= kind.is_empty() || kind == "reasoning" && is_held(item);
            pieces.push(piece);
        }
    }
    Ok(())
}

fn is_held(reasoning: &Value) -> bool {
    reasoning["encrypted_content"].is_null() && list(&reasoning["content"]).is_empty()
}

#[derive(Default)]
pub struct ReplyReader {
    reply: Reply,
    searches: u64,
}

impl ReadReply for ReplyReader {
    fn read(&mut self, data: &[u8]) -> bool {
        let event: Value = serde_json::from_slice(data).unwrap_or_default();
        match text(&event["type"]) {
            "response.created"
            | "response.in_progress"
            | "response.queued"
            | "response.metadata" => return false,
            "response.output_item.done" => {
                self.reply.delta_bytes = 0;
                self.add(&event["item"]);
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.end(&event["response"]);
                return true;
            }
            "error" => {
                self.reply.error = Some(event.to_string());
                return true;
            }
            "" if event.is_object() => {
                self.end(&event);
                return true;
            }
            kind if !kind.starts_with("response.") => return false,
            _ => self.reply.delta_bytes += text(&event["delta"]).len() as u64,
        }
        self.reply.begun = true;
        false
    }

    fn has_output(&self) -> bool {
        self.reply.begun
    }

    fn finish(&mut self) -> Reply {
        if let Some(usage) = self.reply.usage.as_mut().filter(|_| self.searches > 0) {
            usage.server_tools.insert(WEB_SEARCH.to_owned(), self.searches);
        }
        std::mem::take(&mut self.reply)
    }
}

impl ReplyReader {
    fn end(&mut self, response: &Value) {
        if !list(&response["output"]).is_empty() {
            (self.reply.output, self.reply.delta_bytes, self.searches) = (Vec::new(), 0, 0);
            list(&response["output"]).iter().for_each(|item| self.add(item));
            self.reply.begun = true;
        }
        self.reply.id = owned(&response["id"]);
        self.reply.truncated = response["incomplete_details"]["reason"] == "max_output_tokens";
        let has_failed = response["error"].is_object() || response["status"] == "failed";
        self.reply.error = has_failed.then(|| json!({"error": response["error"]}).to_string());
        openai::read_usage(&mut self.reply, response, "input", "output");
    }

    fn add(&mut self, item: &Value) {
        let kind = text(&item["type"]);
        // Opening a page that a search found is no further search.
        let searches = ["", "search"].contains(&text(&item["action"]["type"]));
        self.searches += u64::from(kind == "web_search_call" && searches);
        self.reply.output.push(match kind {
            "message" => Output::Text { text: words(&item["content"]) },
            "reasoning" => {
                let shown = words(&item["summary"]).len() + words(&item["content"]).len();
                Output::Thinking { bytes: shown as u64 }
            }
            _ if kind.ends_with("_call") => {
                let mut inputs = ["arguments", "input", "action", "operation"].iter();
                let input = inputs.find_map(|name| item.get(name)).unwrap_or(&Value::Null);
                Output::ToolCall {
                    id: owned(&item["call_id"]).or(owned(&item["id"])).unwrap_or_default(),
                    name: owned(&item["name"]).unwrap_or(kind.trim_end_matches("_call").into()),
                    input: owned(input).unwrap_or_else(|| input.to_string()),
                }
            }
            _ => return,
        });
    }
}
