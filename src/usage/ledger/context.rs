//! One context window, as pieces from oldest to newest whose sizes add up to each reported prompt.

use std::collections::BTreeMap;

use crate::experiment::bill::Tokens;

/// Past this many pieces, the older half is merged, which keeps the work linear.
const MOST_PIECES: usize = 256;
/// Growth beyond this many times the estimate, and the slack, is something the transcript lacks.
const MOST_UNDERESTIMATE: u64 = 2;
const SLACK_TOKENS: u64 = 150;

/// An activity, by its place in a thread's list of them.
pub type ActivityIndex = usize;
pub const SYSTEM: ActivityIndex = 0;
pub const UNRECORDED: ActivityIndex = 1;

#[derive(Clone, Copy, Debug)]
pub struct ContextPiece {
    pub slot: ActivityIndex,
    pub tokens: u64,
    /// False for what was copied from another session, which added it.
    pub is_new: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ContextWindow {
    held: Vec<ContextPiece>,
    /// What came since the last call, with estimated sizes.
    arrived: Vec<ContextPiece>,
    /// The transcript holds all that was sent, so nothing is left to be the system prompt.
    pub is_whole: bool,
    /// It began with a history that the transcript doesn't hold.
    pub has_unseen_past: bool,
}

/// Whole parts of `total` in proportion to the weights, or even parts if these are all zero.
pub fn apportion(total: u64, weights: &[u64]) -> Vec<u64> {
    let sum: u128 = weights.iter().map(|&weight| u128::from(weight)).sum();
    let shift = (128 - sum.leading_zeros()).saturating_sub(63);
    let whole = if sum == 0 { weights.len() as u128 } else { sum >> shift };
    let (mut running, mut given) = (0, 0);
    let part = |&weight: &u64| {
        running += if sum == 0 { 1 } else { u128::from(weight) };
        let due = (u128::from(total) * (running >> shift) / whole) as u64;
        due - std::mem::replace(&mut given, due)
    };
    weights.iter().map(part).collect()
}

fn size(pieces: &[ContextPiece]) -> u64 {
    pieces.iter().fold(0, |sum, piece| sum.saturating_add(piece.tokens))
}

/// Scales the chosen pieces to `total` between them.
fn resize(pieces: &mut [ContextPiece], total: u64, chosen: impl Fn(&ContextPiece) -> bool) {
    let weights: Vec<u64> = pieces.iter().filter(|it| chosen(it)).map(|it| it.tokens).collect();
    for (piece, tokens) in pieces.iter_mut().filter(|it| chosen(it)).zip(apportion(total, &weights))
    {
        piece.tokens = tokens;
    }
}

impl ContextWindow {
    pub fn add(&mut self, piece: ContextPiece) {
        self.arrived.push(piece);
    }

    pub fn compact(&mut self) {
        self.held.retain(|piece| piece.slot == SYSTEM);
        self.arrived.clear();
    }

    /// Makes the sizes add up to a call's prompt, and returns the pieces that entered with it.
    pub fn fit(&mut self, prompt: u64) -> Vec<ContextPiece> {
        let mut arrived = std::mem::take(&mut self.arrived);
        let held = size(&self.held);
        let estimate = size(&arrived);
        let grown = prompt.saturating_sub(held);
        let room = match self.held.is_empty() {
            _ if self.is_whole && grown >= estimate / 2 && estimate > 0 => grown,
            true => estimate.min(prompt),
            // Something old has left the context, so the growth says nothing of the new.
            false if grown < estimate / 4 => estimate.min(prompt / 2).max(grown),
            false if estimate == 0 => 0,
            false => {
                grown.min(estimate.saturating_mul(MOST_UNDERESTIMATE).saturating_add(SLACK_TOKENS))
            }
        };
        resize(&mut arrived, room, |_| true);
        let unexplained = grown.saturating_sub(room);
        if self.held.is_empty() && !self.has_unseen_past {
            arrived.insert(0, ContextPiece { slot: SYSTEM, tokens: unexplained, is_new: true });
        } else {
            arrived.push(ContextPiece { slot: UNRECORDED, tokens: unexplained, is_new: true });
        }
        self.shrink_to(prompt - size(&arrived));
        self.held.extend(&arrived);
        self.held.retain(|piece| piece.tokens > 0);
        arrived
    }

    /// The system prompt is the last to give way.
    fn shrink_to(&mut self, tokens: u64) {
        if size(&self.held) > tokens {
            let system = self.held.iter().filter(|it| it.slot == SYSTEM).map(|it| it.tokens).sum();
            resize(&mut self.held, tokens.saturating_sub(system), |piece| piece.slot != SYSTEM);
            resize(&mut self.held, tokens.min(system), |piece| piece.slot == SYSTEM);
        }
    }

    /// Merges old pieces by activity. If that leaves too many, `group` makes a few of them.
    pub fn merge_old(&mut self, group: impl FnOnce(Vec<ContextPiece>) -> Vec<ContextPiece>) {
        if self.held.len() > MOST_PIECES {
            let mut sizes: BTreeMap<ActivityIndex, u64> = BTreeMap::new();
            for piece in self.held.drain(..self.held.len() - MOST_PIECES / 2) {
                *sizes.entry(piece.slot).or_default() += piece.tokens;
            }
            let piece = |(slot, tokens)| ContextPiece { slot, tokens, is_new: false };
            let merged: Vec<_> = sizes.into_iter().map(piece).collect();
            let merged = if merged.len() > MOST_PIECES / 2 { group(merged) } else { merged };
            self.held.splice(..0, merged);
        }
    }

    /// Shares a call's input over the fitted pieces: cache reads over the oldest, then writes.
    pub fn bill(&self, tokens: Tokens, mut bill: impl FnMut(ActivityIndex, Tokens)) {
        let mut left = [tokens.cache_read, tokens.cache_write, tokens.input];
        for piece in &self.held {
            let mut size = piece.tokens;
            let [cache_read, cache_write, input] = left.each_mut().map(|left| {
                let taken = size.min(*left);
                (size, *left) = (size - taken, *left - taken);
                taken
            });
            bill(piece.slot, Tokens { input, output: 0, cache_read, cache_write });
        }
    }
}
