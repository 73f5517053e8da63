//! A request, as a script sees it.

use std::collections::BTreeMap;

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Messages,
    Responses,
    Chat,
}

#[derive(Clone, Debug)]
pub struct Seen {
    /// How many requests came before it.
    pub number: usize,
    pub format: Format,
    /// With its query.
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub model: String,
    pub stream: bool,
    /// All that the user's side said before the first reply, the agent's reminders included.
    pub prompt: String,
    pub tool_results: usize,
    /// The latest tool result, as JSON.
    pub last_result: Option<String>,
    pub tools: Vec<String>,
    pub effort: Option<String>,
    pub output_limit: Option<u64>,
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Seen {
    pub fn new(
        number: usize,
        format: Format,
        path: String,
        headers: BTreeMap<String, String>,
        body: Value,
    ) -> Self {
        let items = list(&body[if format == Format::Responses { "input" } else { "messages" }]);
        let opening =
            items.iter().take_while(|item| item["role"] != "assistant" && item["role"].is_string());
        let prompt: Vec<&str> = opening
            .filter(|item| item["role"] == "user")
            .flat_map(|item| {
                let blocks = list(&item["content"]).iter().map(|block| &block["text"]);
                blocks.chain([&item["content"]])
            })
            .chain([&body["input"]])
            .filter_map(Value::as_str)
            .collect();
        let results: Vec<&Value> = items
            .iter()
            .flat_map(|item| list(&item["content"]).iter().chain([item]))
            .filter(|part| {
                let kind = part["type"].as_str().unwrap_or_default();
                part["role"] == "tool" || kind == "tool_result" || kind.ends_with("_call_output")
            })
            .collect();
        let offers = items.iter().chain([&body]).flat_map(|item| list(&item["tools"]));
        let efforts = ["/output_config/effort", "/reasoning/effort", "/reasoning_effort"];
        let limits = ["max_tokens", "max_output_tokens", "max_completion_tokens"];
        Self {
            number,
            format,
            path,
            headers,
            model: body["model"].as_str().unwrap_or_default().to_owned(),
            stream: body["stream"] == true,
            prompt: prompt.join("\n"),
            tool_results: results.len(),
            last_result: results.last().map(|result| result.to_string()),
            tools: offers.flat_map(tool_names).collect(),
            effort: efforts.iter().find_map(|at| body.pointer(at)?.as_str()).map(str::to_owned),
            output_limit: limits.iter().find_map(|name| body[name].as_u64()),
            body,
        }
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }
}

fn tool_names(tool: &Value) -> Vec<String> {
    if tool["type"] == "namespace" {
        return list(&tool["tools"]).iter().flat_map(tool_names).collect();
    }
    let names = [&tool["name"], &tool["function"]["name"], &tool["type"]];
    names.into_iter().filter_map(Value::as_str).take(1).map(str::to_owned).collect()
}
