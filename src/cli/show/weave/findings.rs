//! The boards of author flows and review gates, as text, Markdown or HTML.

use maud::{DOCTYPE, html};

use super::cards::SYNTHETIC;
use crate::cli::text::{one_line, tabled, wrapped};
use crate::experiment::text::counted;
use crate::weave::accountability::Accountability;
use crate::weave::records::findings::Added;
use crate::weave::records::reader::RecordView;
use crate::wording::table::{Align, Column, TextTable};
use crate::wording::weave::findings::{parts, summary};

const STYLE: &str = "body{font:15px/1.5 system-ui;margin:2rem auto;max-width:60rem;padding:0 1rem}\
    table{border-collapse:collapse}th,td{padding:.3rem .8rem;border-bottom:1px solid #8886;text-align:left}\
    .figure{text-align:right}:root{color-scheme:light dark}";

/// What stands above the tables, where no terminal frames them.
fn notes(view: &RecordView<Accountability>) -> Vec<String> {
    let label = view.synthetic.then(|| SYNTHETIC.to_owned());
    label.into_iter().chain([summary(&view.body)]).chain(view.warnings.clone()).collect()
}

pub fn text(boards: &Accountability) -> String {
    let tables = parts(boards).map(|(title, table)| format!("\n{title}\n{}", tabled(table)));
    wrapped("", &summary(boards)) + &tables.collect::<String>()
}

pub fn markdown(view: &RecordView<Accountability>) -> String {
    let plain = |cell: &String| {
        let escape =
            |it: char| if "\\`*_[]<>|&~!#@".contains(it) { format!("\\{it}") } else { it.into() };
        one_line(cell).chars().map(escape).collect::<String>()
    };
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut page = format!("# Accountability\n\n{}\n", notes(view).join("\n\n"));
    for (title, TextTable { header, rows }) in parts(&view.body) {
        page += &format!("\n## {title}\n\n");
        page += &line(header.iter().map(|it| it.title.clone()).collect());
        let rule = |it: &Column| if it.align == Align::Right { "--:" } else { "---" }.to_owned();
        page += &line(header.iter().map(rule).collect());
        page.extend(rows.iter().map(|row| line(row.iter().map(plain).collect())));
    }
    page
}

pub fn html(view: &RecordView<Accountability>) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head { meta charset="utf-8"; title { "Accountability" } style { (STYLE) } }
            body {
                h1 { "Accountability" }
                @for note in notes(view) { p { (note) } }
                @for (title, TextTable { header, rows }) in parts(&view.body) {
                    h2 { (title) }
                    table {
                        tr { @for it in &header { th.figure[it.align == Align::Right] { (it.title) } } }
                        @for row in rows {
                            tr { @for (cell, it) in row.iter().zip(&header) { td.figure[it.align == Align::Right] { (one_line(cell)) } } }
                        }
                    }
                }
            }
        }
    };
    page.into_string() + "\n"
}

pub fn added(Added { ids, added }: &Added) -> String {
    match (ids.as_slice(), added) {
        ([], _) => {
            "Nothing to capture: the verdict is neither critical nor of the quality class.".into()
        }
        ([id], 0) => format!("Finding {id} is there already."),
        ([id], _) => format!("Added finding {id}."),
        _ => format!("Added {} of {}.", added, counted(ids.len(), "finding")),
    }
}
