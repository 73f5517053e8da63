//! The agent's side of OpenAI's two formats.
//!
//! OpenAI's own models keep their reasoning between tool calls only in Responses. Other models, and
//! servers without that route, get Chat Completions. Replies are read loosely, since compatible
//! servers leave out fields that OpenAI always sends.

use anyhow::Result;
use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use serde_json::{Value, json};

use super::dialogue::{Dialogue, ModelTurn, Opening, Refused, ToolCall};
use super::tools::{Tool, ToolOutput};

pub struct OpenAi<'a> {
    opening: &'a Opening<'a>,
    client: Client<OpenAIConfig>,
    speaks_responses: bool,
    history: Vec<Value>,
}

impl<'a> OpenAi<'a> {
    pub fn new(opening: &'a Opening<'a>) -> Result<Self> {
        let Opening { pass, instructions, prompt, .. } = opening;
        let config = OpenAIConfig::new().with_api_base(pass.base_url()).with_api_key(pass.key());
        Ok(Self {
            opening,
            client: Client::build(opening.client()?, config),
            speaks_responses: pass.model().is_of_known_family(),
            history: vec![
                json!({"role": "system", "content": instructions}),
                json!({"role": "user", "content": prompt}),
            ],
        })
    }

    async fn ask_responses(&mut self) -> Result<ModelTurn, OpenAIError> {
        let Opening { pass, arm, tools, output_limit, .. } = self.opening;
        let tools = tools.iter().map(|tool| {
            let mut function = function(tool);
            (function["type"], function["strict"]) = (json!("function"), json!(false));
            function
        });
        let mut body = json!({
            "model": arm.model,
            "max_output_tokens": output_limit,
            "store": false,
            "tools": tools.collect::<Value>(),
            "input": self.history,
        });
        if !pass.model().efforts.is_empty() {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(effort) = &arm.effort {
            body["reasoning"] = json!({"effort": effort});
        }
        let reply: Value = self.client.responses().create_byot(body).await?;
        let mut turn =
            ModelTurn { truncated: reply["status"] == "incomplete", ..ModelTurn::default() };
        for item in list(&reply["output"]) {
            if item["type"] == "function_call" {
                turn.calls.push(tool_call(&item["call_id"], item));
            } else if item["type"] == "message" {
                turn.text.extend(list(&item["content"]).map(|part| text(&part["text"])));
            }
            self.history.push(item.clone());
        }
        Ok(turn)
    }

    async fn ask_chat(&mut self) -> Result<ModelTurn, Refused> {
        let Opening { arm, tools, output_limit, .. } = self.opening;
        let mut body = json!({
            "model": arm.model,
            "max_completion_tokens": output_limit,
            "messages": self.history,
        });
        if !tools.is_empty() {
            let tools = tools.iter().map(|t| json!({"type": "function", "function": function(t)}));
            body["tools"] = tools.collect();
        }
        if let Some(effort) = &arm.effort {
            body["reasoning_effort"] = json!(effort);
        }
        let reply: Value = self.client.chat().create_byot(body).await?;
        let choice = reply["choices"].get(0).ok_or("the reply has no choices")?;
        let message = &choice["message"];
        self.history.push(message.clone());
        let calls = list(&message["tool_calls"]);
        Ok(ModelTurn {
            text: text(&message["content"]),
            calls: calls.map(|call| tool_call(&call["id"], &call["function"])).collect(),
            truncated: choice["finish_reason"] == "length",
        })
    }
}

impl Dialogue for OpenAi<'_> {
    async fn ask(&mut self) -> Result<ModelTurn, Refused> {
        if self.speaks_responses {
            let is_first = self.history.len() == 2;
            match self.ask_responses().await {
                Err(error) if is_first && lacks_the_route(&error) => self.speaks_responses = false,
                turn => return Ok(turn?),
            }
        }
        self.ask_chat().await
    }

    fn tell(&mut self, results: Vec<(String, ToolOutput)>) {
        for (id, output) in results {
            let text = output.unwrap_or_else(|error| format!("Error: {error}"));
            self.history.push(match self.speaks_responses {
                true => json!({"type": "function_call_output", "call_id": id, "output": text}),
                false => json!({"role": "tool", "tool_call_id": id, "content": text}),
            });
        }
    }
}

/// A server's page for an unknown route is often not an API error at all.
fn lacks_the_route(error: &OpenAIError) -> bool {
    match error {
        OpenAIError::ApiError(error) => [404, 405].contains(&error.status_code.as_u16()),
        error => matches!(error, OpenAIError::JSONDeserialize(..)),
    }
}

fn function(tool: &Tool) -> Value {
    json!({"name": tool.name, "description": tool.purpose, "parameters": tool.schema()})
}

fn tool_call(id: &Value, function: &Value) -> ToolCall {
    let arguments = &function["arguments"];
    let input = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
    ToolCall { id: text(id), name: text(&function["name"]), input }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
