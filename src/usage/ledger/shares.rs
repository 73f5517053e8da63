//! Each activity's share of a thread's tokens and cost, and of its current call.

use std::collections::{BTreeMap, HashMap};

use super::activity::{Activity, overhead};
use super::category::Category;
use super::context::{ActivityIndex, ContextPiece, apportion};
use super::document::Share;
use crate::experiment::bill::Tokens;
use crate::experiment::money::Usd;

#[derive(Default)]
pub struct Shares {
    slots: HashMap<Activity, ActivityIndex>,
    /// By slot.
    pub sums: Vec<(Activity, Share)>,
    of_call: Vec<Option<Share>>,
    in_call: Vec<ActivityIndex>,
    /// The slots that stand for several others, oldest first.
    groups: Vec<(ActivityIndex, Vec<ContextPiece>)>,
}

impl Shares {
    pub fn new() -> Self {
        let mut shares = Self::default();
        // In the order of the context's fixed slots.
        shares.slot(Category::SysPrompt.into());
        shares.slot(overhead("not in the transcript"));
        shares
    }

    pub fn slot(&mut self, activity: Activity) -> ActivityIndex {
        *self.slots.entry(activity).or_insert_with_key(|activity| {
            self.sums.push((activity.clone(), Share::default()));
            self.sums.len() - 1
        })
    }

    pub fn of_call(&mut self, slot: ActivityIndex) -> &mut Share {
        self.of_call.resize(self.sums.len(), None);
        self.of_call[slot].get_or_insert_with(|| {
            self.in_call.push(slot);
            Share::default()
        })
    }

    /// Only the slots that had a part in the call.
    pub fn end_call(&mut self) -> Vec<(ActivityIndex, Share)> {
        self.in_call.sort_unstable();
        self.in_call.drain(..).filter_map(|slot| Some((slot, self.of_call[slot].take()?))).collect()
    }

    /// One piece for each category, which is billed in place of that category's `pieces`.
    pub fn group(&mut self, pieces: Vec<ContextPiece>) -> Vec<ContextPiece> {
        let mut categories = BTreeMap::<_, Vec<_>>::new();
        for piece in pieces {
            categories.entry(self.sums[piece.slot].0.category).or_default().push(piece);
        }
        let group = |(category, members): (Category, Vec<ContextPiece>)| {
            if let [only] = members[..] {
                return only;
            }
            let slot = self.sums.len();
            let tokens = members.iter().map(|member| member.tokens).sum();
            self.sums.push((category.into(), Share::default()));
            self.groups.push((slot, members));
            ContextPiece { slot, tokens, is_new: false }
        };
        categories.into_iter().map(group).collect()
    }

    /// What was billed to a group goes to its members, by their sizes.
    pub fn into_sums(mut self) -> BTreeMap<Activity, Share> {
        for (slot, members) in self.groups.into_iter().rev() {
            let Share { tokens, cost_usd, .. } = std::mem::take(&mut self.sums[slot].1);
            let sizes: Vec<u64> = members.iter().map(|member| member.tokens).collect();
            let nanos = cost_usd.unwrap_or_default().nanos() as u64;
            let [input, read, write, cost] =
                [tokens.input, tokens.cache_read, tokens.cache_write, nanos]
                    .map(|total| apportion(total, &sizes));
            for (at, member) in members.iter().enumerate() {
                let (input, cache_read, cache_write) = (input[at], read[at], write[at]);
                let tokens = Tokens { input, output: 0, cache_read, cache_write };
                let cost_usd = cost_usd.map(|_| Usd::from_nanos(cost[at] as i64));
                self.sums[member.slot].1 += Share { tokens, cost_usd, added_tokens: 0 };
            }
        }
        self.sums.into_iter().filter(|(_, share)| *share != Share::default()).collect()
    }
}
