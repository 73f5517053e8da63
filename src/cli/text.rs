//! Lines and tables that fit 100 columns, and carry no control character to the terminal.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Table, presets};
use console::measure_text_width;

pub use crate::wording::figures::{duration, harmless, known, signed_dollars};
use crate::wording::table::{Align, Column, Note, TextTable};

pub const WIDTH: usize = 100;

/// Harmless, and on one line.
pub fn one_line(text: &str) -> String {
    harmless(text).replace(['\n', '\t'], " ")
}

/// Wraps between words, under the text's start. What stands between backticks is kept whole, so
/// that it can be copied.
pub fn wrapped(lead: &str, text: &str) -> String {
    let indent = measure_text_width(lead);
    let mut lines = Vec::new();
    for paragraph in harmless(text).lines() {
        let (mut line, mut quoted) = (String::new(), false);
        let words = paragraph.split_inclusive(|letter| {
            quoted ^= letter == '`';
            letter == ' ' && !quoted
        });
        for word in words {
            if !line.is_empty()
                && indent + measure_text_width(&line) + measure_text_width(word.trim_end()) > WIDTH
            {
                lines.push(std::mem::take(&mut line).trim_end().to_owned());
            }
            line += word;
        }
        lines.push(line);
    }
    format!("{lead}{}\n", lines.join(&format!("\n{:indent$}", "")))
}

/// A line under a label, in a column with others.
pub fn labelled(label: &str, text: &str) -> String {
    wrapped(&format!("{label:<14}"), text)
}

pub fn noted(notes: impl IntoIterator<Item = Note>) -> String {
    notes.into_iter().map(|(label, text)| labelled(label, &text)).collect()
}

pub fn tabled(TextTable { header, rows }: TextTable) -> String {
    table(&header, rows)
}

pub fn table(header: &[Column], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH as u16);
    table.set_header(header.iter().map(|column| harmless(&column.title)));
    for row in rows {
        table.add_row(row.iter().map(|cell| one_line(cell)));
    }
    for (column, Column { title, align }) in table.column_iter_mut().zip(header) {
        column.set_padding((0, 2));
        if *align == Align::Right {
            column.set_cell_alignment(CellAlignment::Right);
            column.set_constraint(ColumnConstraint::ContentWidth);
        } else if title == "policy" {
            // A long id breaks between its steps.
            column.set_delimiter(',');
        } else if ["artifact", "file", "with"].contains(&title.as_str()) {
            column.set_delimiter('/');
        }
    }
    table.trim_fmt() + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wording::table::left;

    #[test]
    fn control_characters_become_text() {
        assert_eq!(harmless("a\u{1b}[2J\r\u{202e}é\n"), "a\\u{1b}[2J\\r\\u{202e}é\n");
        assert_eq!(table(&[left("task")], [vec!["a\nb\u{7}".into()]]), "task\na b\\u{7}\n");
    }

    #[test]
    fn a_command_is_never_broken_across_lines() {
        let text = format!("{} `loopgauge optimize --resume`.", "word ".repeat(17).trim());
        let lines: Vec<String> = wrapped("help: ", &text).lines().map(String::from).collect();
        assert_eq!(lines[1], "      `loopgauge optimize --resume`.");
    }
}
