//! A check of all items that can fail on none.

pub trait Every: Iterator + Sized {
    /// Like `all`, but false of nothing, so that an assertion about an empty list fails.
    fn every(self, holds: impl FnMut(Self::Item) -> bool) -> bool {
        let mut items = self.peekable();
        items.peek().is_some() && items.all(holds)
    }
}

impl<I: Iterator> Every for I {}
