//! Streams a file's lines, which may be long, broken, or still being written.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::Path;

use memchr::memchr;

use crate::experiment::text::lossy;

pub const LONGEST_LINE: usize = 256 << 20;
/// Stands for a line over the limit. No reader understands it, so it is counted as skipped.
const TOO_LONG: &[u8] = b"too long";

pub fn each_line(path: &Path, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
    lines_until(path, 128 << 10, |line| {
        visit(line);
        ControlFlow::Continue(())
    })
}

/// Visits JSON documents, which are a line each or indented over many.
pub fn each_document(path: &Path, mut visit: impl FnMut(&str)) -> io::Result<()> {
    let mut indented = String::new();
    let mut depth = 0_usize;
    each_line(path, |line| {
        let line = text(line);
        if depth == 0 && line != "{" {
            return visit(&line);
        }
        depth += usize::from(line.ends_with(['{', '[']));
        depth -= usize::from(line.starts_with(['}', ']']));
        indented += &line;
        if depth == 0 || indented.len() > LONGEST_LINE {
            visit(&std::mem::take(&mut indented));
        }
    })?;
    if !indented.is_empty() {
        visit(&indented);
    }
    Ok(())
}

/// Visits the lines that are not blank, reading `chunk` bytes at a time.
pub fn lines_until(
    path: &Path,
    chunk: usize,
    visit: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> io::Result<()> {
    let file = File::open(path)?;
    if path.extension().is_some_and(|extension| extension == "zst") {
        split(BufReader::with_capacity(chunk, zstd::Decoder::new(file)?), LONGEST_LINE, visit)
    } else {
        split(BufReader::with_capacity(chunk, file), LONGEST_LINE, visit)
    }
}

/// A line that lies within the reader's buffer is not copied.
fn split(
    mut reader: impl BufRead,
    longest: usize,
    mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> io::Result<()> {
    let mut long = Vec::new();
    let mut visit = |line: &[u8]| match line.trim_ascii() {
        [] => ControlFlow::Continue(()),
        line => visit(line),
    };
    loop {
        let buffer = reader.fill_buf()?;
        let flow = if buffer.is_empty() {
            return Ok(());
        } else if let Some(end) = memchr(b'\n', buffer) {
            let flow = visit(&buffer[..end]);
            reader.consume(end + 1);
            flow
        } else {
            long.clear();
            let length = reader.by_ref().take(longest as u64 + 1).read_until(b'\n', &mut long)?;
            if length > longest && !long.ends_with(b"\n") {
                reader.skip_until(b'\n')?;
                visit(TOO_LONG)
            } else {
                visit(&long)
            }
        };
        if flow.is_break() {
            return Ok(());
        }
    }
}

pub fn text(line: &[u8]) -> Cow<'_, str> {
    lossy(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_over_the_limit_costs_only_itself() {
        let mut lines = Vec::new();
        let reader = BufReader::with_capacity(4, &b"a\r\n\n12345678\n123456789abc\nend"[..]);
        split(reader, 8, |line| {
            lines.push(text(line).into_owned());
            ControlFlow::Continue(())
        })
        .unwrap();
        assert_eq!(lines, ["a", "12345678", "too long", "end"]);
    }
}
