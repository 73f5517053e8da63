//! A client of the MCP server.

#![allow(dead_code, reason = "each program that includes it uses a part")]

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::project::{Project, wait_until};

/// A server that is started outside the project, and is killed when this is dropped.
pub struct Client {
    pub server: Child,
    answers: BufReader<ChildStdout>,
    pub sent: u64,
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

impl Client {
    pub fn connect(project: &Project) -> Self {
        let mut command = project.command(&["mcp"]);
        command.current_dir(project.beside("home")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, answers, sent: 0 };
        let info = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info});
        assert_eq!(client.ask("initialize", hello)["serverInfo"]["name"], "loopgauge");
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn begin(&mut self, method: &str, params: Value) {
        self.sent += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
    }

    /// Every line on stdout has to be the answer.
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params);
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let mut answer: Value = serde_json::from_str(&line).unwrap();
        assert!(answer["id"] == self.sent && answer["error"].is_null(), "{answer}");
        answer["result"].take()
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        let mut result = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        assert_ne!(result["isError"], true, "{name}: {result}");
        result["structuredContent"].take()
    }

    pub fn refuses(&mut self, name: &str, arguments: Value, words: &str) {
        let result = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        assert!(result["isError"] == true && result.to_string().contains(words), "{result}");
    }

    pub fn wait_for_end(&mut self, job: &Value) -> Value {
        wait_until(|| self.call("get_optimization_status", job.clone())["status"] != "running");
        self.call("get_cost_report", job.clone())
    }
}
