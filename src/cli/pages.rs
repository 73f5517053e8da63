//! `report --html` and `serve`.

use std::path::Path;

use anyhow::Result;

use super::terminal::{note, warning};
use crate::project::files::write_output;
use crate::project::state::StateFolder;
use crate::report::casebook::Casebook;
use crate::report::facts::Facts;
use crate::web::file;

pub fn write(state: &StateFolder, facts: &Facts, path: &Path, no_source: bool) -> Result<()> {
    let book = Casebook::open(state, facts)?;
    let page = file::render(&if no_source { book.without_source() } else { book })?;
    write_output(path, page.html.as_bytes())?;
    note(&format!("Wrote {}.", path.display()));
    page.left_out.iter().for_each(|message| warning(message));
    Ok(())
}
