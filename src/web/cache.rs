//! Readings that are kept between requests and renewed beside them, so that no page waits long.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::experiment::problem::Problem;

const MOST_KEPT: usize = 8;
const MOST_UNDER_WAY: usize = 2;
/// A reading that is quicker than this is waited for, and is repeated as often as it is asked for.
const QUICK: Duration = Duration::from_millis(100);
/// A slower one rests this many times its own length, which leaves the processor to the job.
const REST: u32 = 4;

pub struct Cache<T> {
    shared: Arc<(Mutex<Slots<T>>, Condvar)>,
    /// For changes that no stamp shows.
    lifetime: Duration,
}

type Slots<T> = HashMap<String, Slot<T>>;

struct Slot<T> {
    latest: Option<CachedValue<T>>,
    under_way: bool,
    asked: Instant,
}

struct CachedValue<T> {
    value: Result<Arc<T>, Problem>,
    stamp: u64,
    ended: Instant,
    took: Duration,
}

pub struct Got<T> {
    /// `None` while the first reading is under way.
    pub value: Option<Result<Arc<T>, Problem>>,
    pub current: bool,
}

impl<T: Send + Sync + 'static> Cache<T> {
    pub fn new(lifetime: Duration) -> Self {
        Self { shared: Arc::default(), lifetime }
    }

    /// The newest reading that there is by the deadline. Another `stamp` makes the last one old.
    pub fn get(
        &self,
        key: &str,
        stamp: u64,
        deadline: Instant,
        read: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Got<T> {
        let is_current =
            |it: &CachedValue<T>| it.stamp == stamp && it.ended.elapsed() < self.lifetime;
        let (slots, ended) = &*self.shared;
        let mut slots = slots.lock().unwrap_or_else(PoisonError::into_inner);
        if slots.len() >= MOST_KEPT && !slots.contains_key(key) {
            let idle = slots.iter().filter(|(_, slot)| !slot.under_way);
            let oldest = idle.min_by_key(|(_, slot)| slot.asked).map(|(key, _)| key.clone());
            oldest.and_then(|key| slots.remove(&key));
        }
        let has_room = slots.values().filter(|slot| slot.under_way).count() < MOST_UNDER_WAY;
        let asked = Instant::now();
        let slot =
            slots.entry(key.into()).or_insert(Slot { latest: None, under_way: false, asked });
        slot.asked = asked;
        let latest = slot.latest.as_ref();
        let is_slow = latest.is_some_and(|it| it.took > QUICK);
        let rests = is_slow && latest.is_some_and(|it| it.ended.elapsed() < it.took * REST);
        if !latest.is_some_and(is_current) && !rests && !slot.under_way && has_room {
            slot.under_way = true;
            self.start(key.into(), stamp, read);
        }
        let timeout = if is_slow { Duration::ZERO } else { deadline.duration_since(asked) };
        let is_under_way = |slots: &mut Slots<T>| slots.get(key).is_some_and(|it| it.under_way);
        let waited = ended.wait_timeout_while(slots, timeout, is_under_way);
        let (slots, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let latest = slots.get(key).and_then(|slot| slot.latest.as_ref());
        Got { value: latest.map(|it| it.value.clone()), current: latest.is_some_and(is_current) }
    }

    fn start(&self, key: String, stamp: u64, read: impl FnOnce() -> Result<T> + Send + 'static) {
        let shared = self.shared.clone();
        let began = Instant::now();
        std::thread::spawn(move || {
            let value = catch_unwind(AssertUnwindSafe(read))
                .unwrap_or_else(|_| Err(Problem::failure("the reading broke off").into()));
            let value = value.map(Arc::new).map_err(|error| problem(&error));
            let reading =
                CachedValue { value, stamp, ended: Instant::now(), took: began.elapsed() };
            let mut slots = shared.0.lock().unwrap_or_else(PoisonError::into_inner);
            let _freed_after_the_lock = slots.get_mut(&key).map(|slot| {
                slot.under_way = false;
                slot.latest.replace(reading)
            });
            drop(slots);
            shared.1.notify_all();
        });
    }
}

pub fn problem(error: &anyhow::Error) -> Problem {
    let message = format!("{error:#}");
    match error.downcast_ref::<Problem>() {
        Some(problem) => Problem { message, ..problem.clone() },
        None => Problem::failure(message),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    const LONG: Duration = Duration::from_secs(120);

    fn seen(got: Got<u32>) -> (Option<u32>, bool) {
        (got.value.map(|value| *value.unwrap()), got.current)
    }

    #[test]
    fn the_last_reading_stands_in_while_the_next_is_under_way() {
        let cache = Cache::new(LONG);
        let (finish, finished) = channel();
        let (now, later) = (Instant::now(), Instant::now() + LONG);
        assert_eq!(seen(cache.get("", 1, now, move || Ok(finished.recv()?))), (None, false));
        finish.send(7).unwrap();
        assert_eq!(seen(cache.get("", 1, later, || Ok(8))), (Some(7), true));
        let (finish, finished) = channel();
        assert_eq!(seen(cache.get("", 2, now, move || Ok(finished.recv()?))), (Some(7), false));
        let _ = finish.send(9);
        while seen(cache.get("", 2, later, || Ok(9))) != (Some(9), true) {
            assert!(Instant::now() < later);
        }
    }

    #[test]
    fn only_the_latest_few_are_kept() {
        let cache = Cache::new(LONG);
        let later = Instant::now() + LONG;
        for key in 0..=MOST_KEPT {
            cache.get(&key.to_string(), 0, later, || Ok(1));
        }
        assert_eq!(seen(cache.get("1", 0, later, || Ok(2))).0, Some(1));
        assert_eq!(seen(cache.get("0", 0, later, || Ok(2))).0, Some(2));
    }
}
