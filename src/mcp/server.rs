//! What all tools share: finding the project, and turning a document into a result.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::RwLock;

use crate::experiment::problem::Problem;
use crate::job::control;
use crate::project::open::{CONFIG_NAME, Project, find_config};
use crate::project::state::StateFolder;
use crate::runtime::environment::Environment;

/// A result goes into the caller's context, where every row costs tokens.
const MOST_ROWS: usize = 40;
/// Claude Code gives its model only the first lines of a result that is much larger.
const MOST_BYTES: usize = 40_000;

#[derive(Clone)]
pub struct McpServer {
    pub config: Option<PathBuf>,
    pub environment: Environment,
    /// Each call holds a share of it while it works.
    pub busy: Arc<RwLock<()>>,
}

impl McpServer {
    /// `None` leaves it to the folder that the server was started in.
    pub fn named_config(&self, named: Option<PathBuf>) -> Option<PathBuf> {
        let path = named.or_else(|| self.config.clone())?;
        Some(if path.is_dir() { path.join(CONFIG_NAME) } else { path })
    }

    fn config(&self, named: Option<PathBuf>) -> Result<PathBuf> {
        self.named_config(named).map_or_else(|| Ok(find_config(&std::env::current_dir()?)?), Ok)
    }

    pub fn project(&self, named: Option<PathBuf>) -> Result<Project> {
        Project::open(&self.config(named)?)
    }

    pub fn state(&self, named: Option<PathBuf>) -> Result<StateFolder> {
        Ok(control::state_of(&self.config(named)?)?.0)
    }

    /// On a thread of its own, since reading a store or transcripts blocks. What goes wrong is a
    /// result, which the calling model sees, and not an error of the protocol.
    pub async fn answer<T: Serialize>(
        &self,
        work: impl AsyncFnOnce(Self) -> Result<T> + Send + 'static,
    ) -> CallToolResult {
        let server = self.clone();
        let runtime = tokio::runtime::Handle::current();
        let share = self.busy.clone().read_owned().await;
        let done = tokio::task::spawn_blocking(move || -> Result<Value> {
            let _share = share;
            Ok(serde_json::to_value(runtime.block_on(work(server))?)?)
        });
        match done.await.unwrap_or_else(|lost| Err(lost.into())) {
            Ok(document) => CallToolResult::structured(fitted(document)),
            Err(error) => {
                let help =
                    error.downcast_ref::<Problem>().and_then(|problem| problem.help.as_ref());
                let help = help.map(|help| format!("\n  help: {help}")).unwrap_or_default();
                CallToolResult::error(vec![ContentBlock::text(format!("{error:#}{help}"))])
            }
        }
    }
}

/// The longest lists give way first. A single large row or text, such as a patch, stays whole.
fn fitted(mut document: Value) -> Value {
    for eighths in [8, 6, 4, 3, 2, 1] {
        shorten(&mut document, MOST_BYTES * eighths / 8);
        if document.to_string().len() <= MOST_BYTES {
            break;
        }
    }
    document
}

/// Cuts each list to so many bytes, and adds what it left out to `omitted`, beside the list.
fn shorten(document: &mut Value, bytes: usize) {
    let Some(fields) = document.as_object_mut() else { return };
    let mut cuts = Vec::new();
    for (name, field) in fields.iter_mut() {
        let Value::Array(rows) = field else {
            shorten(field, bytes);
            continue;
        };
        let kept = rows_within(bytes, rows.iter());
        if kept < rows.len() {
            cuts.push((name.clone(), rows.drain(kept..).len() as u64));
        }
    }
    for (name, rows) in cuts {
        let count = &mut document["omitted"][name];
        *count = (count.as_u64().unwrap_or(0) + rows).into();
    }
}

/// How many of the last rows a result has room for, if they are all that it holds.
pub fn last_rows<T: Serialize>(rows: &[T]) -> usize {
    rows_within(MOST_BYTES * 3 / 4, rows.iter().rev())
}

/// The first counts, whatever its size.
fn rows_within<T: Serialize>(bytes: usize, rows: impl Iterator<Item = T>) -> usize {
    let mut total = 0;
    let fits = |(index, row): &(usize, T)| {
        total += serde_json::to_string(row).map_or(0, |text| text.len());
        *index == 0 || total <= bytes
    };
    rows.take(MOST_ROWS).enumerate().take_while(fits).count()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_list_says_how_much_of_it_is_missing() {
        let long = vec![0; MOST_ROWS + 3];
        let kept = vec![0; MOST_ROWS];
        assert_eq!(
            fitted(json!({"rows": kept, "basis": {"tasks": long}})),
            json!({"rows": kept, "basis": {"tasks": kept, "omitted": {"tasks": 3}}})
        );
    }

    #[test]
    fn a_large_result_loses_rows_of_its_longest_list() {
        let row = "x".repeat(2_000);
        let result = fitted(json!({"policies": vec![&row; 6], "attempts": vec![&row; 30]}));
        assert!(result.to_string().len() <= MOST_BYTES);
        assert_eq!(result["omitted"], json!({"attempts": 21}));
    }
}
