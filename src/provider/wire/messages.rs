//! Anthropic Messages.

use serde_json::{Map, Value};

use super::content::{self, blocks, count, limit, list, owned, piece, said, text};
use super::types::{PromptPiece, ReadReply, Reply, Request, Says, Size, USUAL_HOSTED_CALLS};
use crate::experiment::bill::{Tokens, Usage};
use crate::provider::prices::{REGIONAL, WEB_FETCH, WEB_SEARCH};
use crate::transcript::neutral::Output;

pub const LEAST_THINKING_BUDGET: u64 = 1024;
/// Tools that the agent runs, and whose definitions the provider supplies.
const BUILT_IN_TOOLS: [&str; 5] = ["bash_", "text_editor_", "computer_20", "memory_", "wait_"];
const BUILT_IN_TOOL_TOKENS: u64 = 2_000;

pub fn request(body: &Value) -> Result<Request, String> {
    let mut request = content::new_request(body, &["mcp_servers", "container", "fallbacks"])?;
    request.effort = owned(&body["output_config"]["effort"]);
    request.output_limit = limit(body, "max_tokens")?;
    request.modifiers = modifiers(body);
    request.continues = owned(&body["thread"]["previous_message_id"]);
    if let Some(budget) = body["thinking"]["budget_tokens"].as_u64() {
        request.thinking_budget = budget;
        request.least_output_limit = LEAST_THINKING_BUDGET + 1;
    }
    let edits = list(&body["context_management"]["edits"]);
    if edits.iter().any(|edit| text(&edit["type"]).starts_with("compact")) {
        request.samples += 1;
    }
    for tool in list(&body["tools"]) {
        add_tool(&mut request, tool)?;
    }
    let settings =
        ["output_config", "output_format", "context_management", "compaction", "tool_choice"];
    request.pieces.extend(content::settings(body, &settings));
    request.pieces.extend(content::held(&body["resumption"], &["token"]));
    request.pieces.extend(blocks(&body["system"]).iter().map(|block| said("system", block)));
    for message in list(&body["messages"]) {
        let role = text(&message["role"]);
        for block in blocks(&message["content"]) {
            match &block["tool"]["definition"] {
                Value::Null => request.pieces.push(part(role, block)),
                added => add_tool(&mut request, added)?,
            }
        }
    }
    request.long_cache = asks_for_long_cache(body);
    Ok(request)
}

fn add_tool(request: &mut Request, tool: &Value) -> Result<(), String> {
    let kind = text(&tool["type"]);
    let mut piece = content::tool_definition(tool);
    if let Some(hosted) = [WEB_SEARCH, WEB_FETCH].into_iter().find(|name| kind.starts_with(name)) {
        let calls = limit(tool, "max_uses")?.unwrap_or(USUAL_HOSTED_CALLS);
        request.hosted_tools.insert(hosted.to_owned(), calls);
    } else if kind.starts_with("tool_search_tool") {
        request.samples += 1;
        request.pieces.push(PromptPiece {
            hash: rand::random(),
            size: Size { refers_to_tools: true, ..Size::default() },
            says: Says::Nothing,
        });
    } else if !["", "custom"].contains(&kind) && !BUILT_IN_TOOLS.iter().any(|t| kind.starts_with(t))
    {
        return Err(format!("its hosted tool {kind} can't be priced"));
    }
    if !["", "custom"].contains(&kind) {
        piece.size.bytes += BUILT_IN_TOOL_TOKENS;
    }
    request.pieces.push(piece);
    Ok(())
}

fn part(role: &str, block: &Value) -> PromptPiece {
    match text(&block["type"]) {
        "tool_result" => content::tool_result(block, &block["tool_use_id"], &block["content"]),
        // As text, since a tool's input may look like an image or a file.
        "tool_use" => {
            let call = format!("{} {} {}", block["id"], block["name"], block["input"]);
            piece(role, &Value::String(call.clone()), Says::Echo(call))
        }
        _ => said(role, block),
    }
}

fn asks_for_long_cache(value: &Value) -> bool {
    let mut within =
        ["tools", "system", "messages", "content"].iter().flat_map(|f| list(&value[f]));
    value["cache_control"]["ttl"].as_str().is_some_and(|ttl| ttl != "5m")
        || within.any(asks_for_long_cache)
}

/// A request and a usage name these alike. The priority tier is prepaid, and changes no rate.
fn modifiers(fields: &Value) -> Vec<String> {
    let speed = owned(&fields["speed"]).filter(|speed| speed != "standard");
    let global = ["", "global", "not_available"].contains(&text(&fields["inference_geo"]));
    speed.into_iter().chain((!global).then(|| REGIONAL.to_owned())).collect()
}

#[derive(Default)]
pub struct ReplyReader {
    reply: Reply,
    /// Later events repeat only the counts that have grown.
    usage: Map<String, Value>,
    usage_is_final: bool,
}

impl ReadReply for ReplyReader {
    fn read(&mut self, data: &[u8]) -> bool {
        let event: Value = serde_json::from_slice(data).unwrap_or_default();
        match text(&event["type"]) {
            "message_start" => self.start(&event["message"]),
            "content_block_start" => {
                self.reply.begun = true;
                self.reply.output.push(output(&event["content_block"], true));
            }
            "content_block_delta" => self.extend(&event["delta"]),
            "message_delta" => self.end(&event["delta"], &event["usage"]),
            "message_stop" => return true,
            "error" => {
                self.reply.error = Some(event.to_string());
                return true;
            }
            _ if event["content"].is_array() => {
                self.start(&event);
                self.end(&event, &event["usage"]);
                return true;
            }
            _ => {}
        }
        false
    }

    fn has_output(&self) -> bool {
        self.reply.begun
    }

    fn finish(&mut self) -> Reply {
        let mut reply = std::mem::take(&mut self.reply);
        let fields = Value::Object(std::mem::take(&mut self.usage));
        *if self.usage_is_final { &mut reply.usage } else { &mut reply.usage_so_far } =
            Some(usage(&fields));
        let advisors =
            list(&fields["iterations"]).iter().filter(|it| it["type"] == "advisor_message");
        reply.advice =
            advisors.map(|turn| (text(&turn["model"]).to_owned(), usage(turn))).collect();
        reply.states_modifiers = fields["speed"].is_string();
        reply.output.retain(|output| *output != Output::Unknown);
        reply
    }
}

impl ReplyReader {
    fn start(&mut self, message: &Value) {
        self.reply.id = owned(&message["id"]);
        self.reply.output = list(&message["content"]).iter().map(|b| output(b, false)).collect();
        self.add_usage(&message["usage"]);
    }

    fn extend(&mut self, delta: &Value) {
        match self.reply.output.last_mut() {
            Some(Output::Text { text: said }) => *said += text(&delta["text"]),
            Some(Output::Thinking { bytes }) => *bytes += text(&delta["thinking"]).len() as u64,
            Some(Output::ToolCall { input, .. }) => *input += text(&delta["partial_json"]),
            _ => {}
        }
    }

    fn end(&mut self, ending: &Value, usage: &Value) {
        self.reply.begun = true;
        self.reply.truncated = ending["stop_reason"] == "max_tokens";
        self.add_usage(usage);
        self.usage_is_final =
            usage["output_tokens"].is_u64() && self.usage.contains_key("input_tokens");
    }

    /// Counts only grow. Some gateways repeat at the end, as zero, what they gave at the start.
    fn add_usage(&mut self, usage: &Value) {
        for (name, value) in usage.as_object().into_iter().flatten() {
            if !value.is_null() && (*value != 0 || !self.usage.contains_key(name)) {
                self.usage.insert(name.clone(), value.clone());
            }
        }
    }
}

fn output(block: &Value, streamed: bool) -> Output {
    let field = |name: &str| text(&block[name]).to_owned();
    match text(&block["type"]) {
        "text" => Output::Text { text: field("text") },
        "thinking" | "redacted_thinking" => {
            Output::Thinking { bytes: text(&block["thinking"]).len() as u64 }
        }
        "tool_use" | "server_tool_use" => {
            let follows = streamed && block["input"].as_object().is_none_or(Map::is_empty);
            let input = if follows { String::new() } else { block["input"].to_string() };
            Output::ToolCall { id: field("id"), name: field("name"), input }
        }
        _ => Output::Unknown,
    }
}

/// The input count leaves out the cache, and the totals leave out a compaction.
fn usage(fields: &Value) -> Usage {
    let compactions = list(&fields["iterations"]).iter().filter(|i| i["type"] == "compaction");
    let mut usage = Usage { modifiers: modifiers(fields), ..Usage::default() };
    for counts in compactions.chain([fields]) {
        let [short, long] = ["ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"]
            .map(|name| count(&counts["cache_creation"][name]));
        let tokens = Tokens {
            input: count(&counts["input_tokens"]),
            output: count(&counts["output_tokens"]),
            cache_read: count(&counts["cache_read_input_tokens"]),
            cache_write: count(&counts["cache_creation_input_tokens"])
                .max(short.saturating_add(long)),
        };
        usage.tokens = usage.tokens + tokens;
        usage.cache_write_1h = usage.cache_write_1h.saturating_add(long);
    }
    usage.reasoning = count(&fields["output_tokens_details"]["thinking_tokens"]);
    for (name, calls) in fields["server_tool_use"].as_object().into_iter().flatten() {
        let tool = name.trim_end_matches("_requests");
        if count(calls) > 0 && tool != "tool_search" {
            usage.server_tools.insert(tool.to_owned(), count(calls));
        }
    }
    usage
}
