//! A `command` agent for tests. It sends its prompt to the model and runs the shell commands that
//! come back, until a reply has none. Then it prints that reply.
//!
//! `--chat` speaks Chat Completions instead of Responses, `--stream` asks for streams,
//! `--model=NAME` calls another model than its own, `--max-tokens=N` sets the output limit, and
//! `--stubborn` never stops calling, whatever it is answered.

use std::env::{args, var};
use std::io::{Read, Write, read_to_string, stdin};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

fn main() -> Result<()> {
    let flag = |name: &str| args().any(|argument| argument == name);
    let option = |name: &str| args().find_map(|a| a.strip_prefix(name).map(str::to_owned));
    let (provider, route, limit, effort) = match var("ANTHROPIC_BASE_URL") {
        Ok(_) => ("ANTHROPIC", "/v1/messages", "max_tokens", "output_config"),
        Err(_) if flag("--chat") => ("OPENAI", "/chat/completions", "max_completion_tokens", ""),
        Err(_) => ("OPENAI", "/responses", "max_output_tokens", "reasoning"),
    };
    let url = var(format!("{provider}_BASE_URL"))? + route;
    let key = var(format!("{provider}_API_KEY")).or(var("ANTHROPIC_AUTH_TOKEN"))?;
    let history = if route == "/responses" { "input" } else { "messages" };
    let mut body = json!({
        "model": option("--model=").map_or_else(|| var("LOOPGAUGE_MODEL"), Ok)?,
        "stream": flag("--stream"),
        limit: option("--max-tokens=").map_or(Ok(1024), |tokens| tokens.parse::<u64>())?,
        history: [{"role": "user", "content": read_to_string(stdin())?}],
    });
    match var("LOOPGAUGE_EFFORT").ok().filter(|level| !level.is_empty()) {
        Some(level) if effort.is_empty() => body["reasoning_effort"] = json!(level),
        Some(level) => body[effort] = json!({"effort": level}),
        None => {}
    }
    for turn in 0.. {
        let reply = post(&url, &key, &body);
        let command = reply.as_ref().ok().and_then(|reply| find(reply, "command"));
        let Some(command) = command else {
            if flag("--stubborn") {
                std::thread::sleep(Duration::from_millis(2));
                continue;
            }
            let reply = reply?;
            println!("{}", find(&reply, "text").or(find(&reply, "content")).unwrap_or_default());
            break;
        };
        let ran = Command::new("sh").args(["-c", &command]).output()?;
        let output = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
        let items = body[history].as_array_mut().context("no history")?;
        items.extend(exchange(route, &format!("call_{turn}"), &command, &output));
    }
    Ok(())
}

/// A call and its result, as the next request repeats them.
fn exchange(route: &str, id: &str, command: &str, output: &str) -> [Value; 2] {
    let input = json!({"command": command});
    let arguments = input.to_string();
    match route {
        "/v1/messages" => [
            json!({"role": "assistant",
                "content": [{"type": "tool_use", "id": id, "name": "Bash", "input": input}]}),
            json!({"role": "user",
                "content": [{"type": "tool_result", "tool_use_id": id, "content": output}]}),
        ],
        "/responses" => [
            json!({"type": "function_call", "call_id": id, "name": "Bash", "arguments": arguments}),
            json!({"type": "function_call_output", "call_id": id, "output": output}),
        ],
        _ => [
            json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function",
                "function": {"name": "Bash", "arguments": arguments}}]}),
            json!({"role": "tool", "tool_call_id": id, "content": output}),
        ],
    }
}

/// The reply's JSON documents: one, or one per event. HTTP/1.0 has no chunks to undo.
fn post(url: &str, key: &str, body: &Value) -> Result<Value> {
    let (host, path) = url.trim_start_matches("http://").split_once('/').context("no path")?;
    let body = body.to_string();
    let request = format!(
        "POST /{path} HTTP/1.0\r\nhost: {host}\r\nauthorization: Bearer {key}\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut socket = TcpStream::connect(host)?;
    socket.write_all(request.as_bytes())?;
    let mut response = String::new();
    socket.read_to_string(&mut response)?;
    let (head, body) = response.split_once("\r\n\r\n").context("no reply")?;
    ensure!(head.split(' ').nth(1) == Some("200"), "{body}");
    let parse = |line: &str| serde_json::from_str::<Value>(line.trim_start_matches("data: ")).ok();
    Ok(body.lines().filter_map(parse).collect())
}

/// The first text under this name at any depth, also within JSON that is held in a string.
fn find(value: &Value, name: &str) -> Option<String> {
    match value {
        Value::Object(fields) => (value[name].as_str().filter(|text| !text.is_empty()))
            .map(str::to_owned)
            .or_else(|| fields.values().find_map(|field| find(field, name))),
        Value::Array(items) => items.iter().find_map(|item| find(item, name)),
        Value::String(text) => find(&serde_json::from_str(text).ok()?, name),
        _ => None,
    }
}
