//! Finds the branches that rewinds left behind, in a thread whose rows name their parents.

use std::collections::HashMap;
use std::ops::Range;

use super::neutral::{ContextOrigin, Entry, ThreadEvent};

#[derive(Default)]
pub struct Branches {
    by_id: HashMap<String, usize>,
    rows: Vec<Row>,
}

struct Row {
    /// Always an earlier row, so that there is no cycle.
    parent: Option<usize>,
    /// Where its entries begin in the thread.
    first_entry: usize,
}

impl Branches {
    pub fn has(&self, id: &str) -> bool {
        self.by_id.contains_key(id)
    }

    /// A row whose parent is missing or still to come, as after a compaction, follows the last.
    pub fn add(&mut self, id: &str, parent: &str, first_entry: usize) {
        let parent = self.by_id.get(parent).copied().or(self.rows.len().checked_sub(1));
        if !id.is_empty() {
            self.by_id.insert(id.to_owned(), self.rows.len());
        }
        self.rows.push(Row { parent, first_entry });
    }

    /// Each row's entries.
    fn spans(&self, entries: &[Entry]) -> Vec<Range<usize>> {
        let ends = self.rows.iter().skip(1).map(|row| row.first_entry).chain([entries.len()]);
        self.rows.iter().zip(ends).map(|(row, end)| row.first_entry..end).collect()
    }

    /// For a format in which only a rewind forks: all that doesn't lead to the last row.
    pub fn mark_all_side_branches(&self, entries: &mut [Entry]) {
        let mut next_live = self.rows.len().checked_sub(1);
        for (row, span) in self.spans(entries).into_iter().enumerate().rev() {
            if next_live == Some(row) {
                next_live = self.rows[row].parent;
            } else {
                entries[span].iter_mut().for_each(|entry| entry.abandoned = true);
            }
        }
    }

    /// Parallel tool calls and hooks branch too. Only a fork at which the live side goes on with
    /// a new input is a rewind.
    pub fn mark_abandoned(&self, entries: &mut [Entry]) {
        let spans = self.spans(entries);
        let holds = |row: usize, is: fn(&ThreadEvent) -> bool| {
            entries[spans[row].clone()].iter().any(|entry| is(&entry.event))
        };
        let (mut live, mut rewound_to) = (vec![false; spans.len()], vec![false; spans.len()]);
        let mut next = (0..spans.len()).rfind(|&row| holds(row, is_turn));
        let mut input_follows = false;
        while let Some(row) = next {
            (live[row], rewound_to[row]) = (true, input_follows);
            input_follows = holds(row, is_input) || (input_follows && spans[row].is_empty());
            next = self.rows[row].parent;
        }
        let mut dead = vec![false; spans.len()];
        for (row, Row { parent, .. }) in self.rows.iter().enumerate() {
            let leaves =
                |parent: usize| dead[parent] || (rewound_to[parent] && holds(row, is_turn));
            dead[row] = !live[row] && parent.is_some_and(leaves);
        }
        for (span, _) in spans.into_iter().zip(dead).filter(|(_, dead)| *dead) {
            entries[span].iter_mut().for_each(|entry| entry.abandoned = true);
        }
    }
}

fn is_input(event: &ThreadEvent) -> bool {
    matches!(
        event,
        ThreadEvent::Input { .. } | ThreadEvent::Context { source: ContextOrigin::Summary, .. }
    )
}

fn is_turn(event: &ThreadEvent) -> bool {
    is_input(event) || matches!(event, ThreadEvent::Call(_))
}
