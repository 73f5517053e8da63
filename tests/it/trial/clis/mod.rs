//! The real Claude Code and Codex, against a mock, in a network namespace with only loopback.

mod claude_code;
mod codex;
mod described;
mod running;
mod variants;
