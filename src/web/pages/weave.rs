//! The leaderboard, the board, the logs, the lessons and accountability.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::page::{NO_MATCH, Page, Rendered, head, warnings};
use crate::weave::board::Shown;
use crate::weave::logs::matches;
use crate::weave::records::reader::RecordView;
use crate::web::data::Visit;
use crate::web::parts::{empty, notes, prose, sheet};
use crate::wording::figures::word;
use crate::wording::table::TextTable;
use crate::wording::weave::cards::{NO_RANKS, rankings};
use crate::wording::weave::{findings, records};

fn framed<T>(view: &RecordView<T>, body: Markup) -> Rendered {
    Ok(Page { synthetic: view.synthetic, body: html! { (body) (warnings(&view.warnings)) } })
}

pub fn leaderboard(visit: &Visit) -> Rendered {
    let view = visit.leaderboard()?;
    let filters = visit.filters;
    let mut cells = view.body.cells.clone();
    let classes: BTreeSet<&str> = view.body.cells.iter().map(|it| &*it.segment.class).collect();
    let classes = Vec::from_iter(classes);
    let class = filters.choice("class", &classes)?;
    cells.retain(|cell| class.is_none_or(|class| cell.segment.class == class));
    let body = html! {
        (head("Leaderboard", "Harnesses and models by their median card, among tasks of one class."))
        @if classes.is_empty() { (empty(NO_RANKS)) }
        @if classes.len() > 1 { (filters.form(filters.select("Class", "class", "any", &classes))) }
        @for ranking in rankings(&cells) {
            h2 { (ranking.title.trim_end_matches('.')) }
            (sheet("Ranks", &ranking.sheet))
            @for (mark, reason) in &ranking.notes { p.aside { (mark) " " (prose(reason)) } }
        }
    };
    framed(&view, body)
}

pub fn board(visit: &Visit) -> Rendered {
    let view = visit.board()?;
    let filters = visit.filters;
    let posts = &view.body.posts;
    let search = filters.get("search");
    let threads = posts.chunk_by(|a, b| a.thread == b.thread).rev();
    let found = threads.filter(|thread| search.is_none_or(|search| matches(thread, search)));
    let found: Vec<&Shown> = found.flatten().collect();
    let (shown, pager) = filters.page(&found)?;
    let body = html! {
        @if posts.is_empty() { h1 { "Board" } (empty(&records::board(posts))) } @else {
            (head("Board", &records::board(posts)))
            (filters.form(filters.input("Search", "search", "search")))
            @if shown.is_empty() { (empty(NO_MATCH)) }
            ul.items { @for it in shown { (post(it)) } }
            (pager)
        }
    };
    framed(&view, body)
}

fn post(shown: &Shown) -> Markup {
    html! {
        li.reply[shown.post.parent.is_some()] {
            p.eyebrow {
                span { (records::post_head(shown)) }
                @for phrase in &shown.flags { span.pill.red { (records::flagged(phrase)) } }
            }
            @if let Some(text) = shown.post.text.as_ref().filter(|it| !it.is_empty()) { blockquote { (text) } }
            @if let Some(tombstone) = &shown.tombstone { p.aside { (records::redacted(tombstone)) } }
        }
    }
}

pub fn logs(visit: &Visit) -> Rendered {
    let view = visit.logs()?;
    let filters = visit.filters;
    let mut parts = Vec::new();
    for (title, log) in records::logs(&view.body) {
        let TextTable { header, rows } = log.reversed();
        let (shown, pager) = filters.page(&rows)?;
        parts.push((title, TextTable { header, rows: shown.to_vec() }, pager));
    }
    let none = if filters.get("search").is_some() {
        NO_MATCH
    } else {
        "None yet. `loopgauge weave log` adds entries."
    };
    let body = html! {
        (head("Logs", "What was run, what was decided and which defects recur, the latest first."))
        (filters.form(filters.input("Search", "search", "search")))
        @for (title, log, pager) in parts {
            h2 { (title) }
            @if log.rows.is_empty() { (empty(none)) } @else { (sheet(title, &log)) (pager) }
        }
    };
    framed(&view, body)
}

pub fn lessons(visit: &Visit) -> Rendered {
    const STATUSES: [&str; 6] =
        ["candidate", "deferred", "promoted", "observation", "rejected", "retracted"];
    let view = visit.lessons()?;
    let filters = visit.filters;
    let all = &view.body.lessons;
    let status = filters.choice("status", &STATUSES)?;
    let found = all.iter().filter(|it| status.is_none_or(|status| word(&it.status) == status));
    let found: Vec<_> = found.collect();
    let (shown, pager) = filters.page(&found)?;
    let body = html! {
        @if all.is_empty() {
            h1 { "Lessons" }
            (empty("There is none yet. A failure that recurs in a job's attempts becomes a lesson."))
        } @else {
            (head("Lessons", &records::lessons(all)))
            (filters.form(filters.select("Status", "status", "any", &STATUSES)))
            @if shown.is_empty() { (empty(NO_MATCH)) }
        }
        ul.items {
            @for lesson in shown {
                @let status = word(&lesson.status);
                li {
                    p.eyebrow { span.pill.(status) { (status) } span.id { (lesson.id) } }
                    p { b { (prose(&lesson.text)) } }
                    (notes(records::lesson(lesson)))
                }
            }
        }
        (pager)
    };
    framed(&view, body)
}

pub fn accountability(visit: &Visit) -> Rendered {
    let view = visit.accountability()?;
    let parts: Vec<_> = findings::parts(&view.body).collect();
    let body = html! {
        (head("Accountability", &findings::summary(&view.body)))
        @if parts.is_empty() { (empty("`loopgauge weave findings` records changes, and what reviews found in them.")) }
        @for (title, table) in parts { h2 { (title) } (sheet(title, &table)) }
    };
    framed(&view, body)
}
