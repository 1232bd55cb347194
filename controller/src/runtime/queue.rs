//! The work queue: each key once, the urgent first, namespaces in turn, with exact timers and back-off per key.
//!
//! It is a plain data structure. Time is passed in, and `dispatch` does the waiting.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use jiff::Timestamp;

use super::backoff::doubling_delay;
use super::budget::{MOST_URGENT_IN_A_ROW, Priority};
use super::object::ObjectRef;

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LAST_RETRY: Duration = Duration::from_secs(30);

pub struct Queue {
    /// Only keys that are waiting, running, timed or backing off: a settled object has no entry.
    keys: HashMap<ObjectRef, KeyState>,
    urgent: Rotation,
    normal: Rotation,
    timers: BTreeSet<(Timestamp, ObjectRef)>,
    running_by_namespace: HashMap<String, usize>,
    running: usize,
    limits: Limits,
    urgent_in_a_row: u32,
}

/// How many passes run at once. These keep slow webhooks in a few namespaces from holding every worker.
#[derive(Clone, Copy)]
pub struct Limits {
    pub in_all: usize,
    pub per_namespace: usize,
    /// Of `in_all`, those that only a namespace with nothing running may take.
    pub reserved: usize,
}

#[derive(Default, PartialEq)]
struct KeyState {
    /// The key is in that priority's rotation, or joins it when its running pass ends.
    wanted: Option<Priority>,
    running: bool,
    timer: Option<Timestamp>,
    failures: u32,
}

/// How a pass ended.
#[derive(Clone, Copy, Debug)]
pub struct Finished {
    pub wake_at: Option<Timestamp>,
    pub retry: bool,
}

impl Finished {
    pub const SETTLED: Self = Self { wake_at: None, retry: false };
    pub const RETRY: Self = Self { wake_at: None, retry: true };
}

impl Queue {
    pub fn new(limits: Limits) -> Self {
        Self {
            keys: HashMap::new(),
            urgent: Rotation::default(),
            normal: Rotation::default(),
            timers: BTreeSet::new(),
            running_by_namespace: HashMap::new(),
            running: 0,
            limits,
            urgent_in_a_row: 0,
        }
    }

    pub fn add(&mut self, key: ObjectRef, priority: Priority) {
        let state = self.keys.entry(key.clone()).or_default();
        if state.wanted >= Some(priority) {
            return;
        }
        let was_waiting = state.wanted.replace(priority).is_some();
        if state.running {
            return;
        }
        if was_waiting {
            self.normal.remove(&key);
        }
        self.rotation(priority).push(key);
    }

    /// The next key to work on. It is not handed out again until [`Queue::finish`].
    pub fn start(&mut self) -> Option<(ObjectRef, Priority)> {
        let free = self.limits.in_all.checked_sub(self.running).filter(|free| *free > 0)?;
        let most = if free > self.limits.reserved { self.limits.per_namespace } else { 1 };
        let has_room = |namespace: &str| self.running_by_namespace.get(namespace).is_none_or(|count| *count < most);
        let normal_is_due = self.urgent_in_a_row >= MOST_URGENT_IN_A_ROW;
        let [first, second] =
            if normal_is_due { [&mut self.normal, &mut self.urgent] } else { [&mut self.urgent, &mut self.normal] };
        let key = first.pop(has_room).or_else(|| second.pop(has_room))?;
        self.running += 1;
        *self.running_by_namespace.entry(key.namespace().to_owned()).or_default() += 1;
        let state = self.keys.get_mut(&key)?;
        state.running = true;
        let priority = state.wanted.take()?;
        self.urgent_in_a_row = if priority == Priority::Urgent { self.urgent_in_a_row.saturating_add(1) } else { 0 };
        if let Some(due) = state.timer.take() {
            self.timers.remove(&(due, key.clone()));
        }
        Some((key, priority))
    }

    pub fn finish(&mut self, key: ObjectRef, finished: Finished, now: Timestamp) {
        if let Some(count) = self.running_by_namespace.get_mut(key.namespace()) {
            *count -= 1;
            self.running -= 1;
            if *count == 0 {
                self.running_by_namespace.remove(key.namespace());
            }
        }
        let Some(state) = self.keys.get_mut(&key) else { return };
        state.running = false;
        state.failures = if finished.retry { state.failures.saturating_add(1) } else { 0 };
        let retry_at = finished.retry.then(|| now + doubling_delay(FIRST_RETRY, LAST_RETRY, state.failures));
        if let Some(priority) = state.wanted {
            self.rotation(priority).push(key);
        } else if let Some(due) = retry_at.into_iter().chain(finished.wake_at).min() {
            state.timer = Some(due);
            self.timers.insert((due, key));
        } else {
            self.keys.remove(&key);
        }
    }

    /// A key whose timer has run out, for the caller to [`Queue::add`].
    pub fn take_due(&mut self, now: Timestamp) -> Option<ObjectRef> {
        self.next_timer().filter(|due| *due <= now)?;
        let (_, key) = self.timers.pop_first()?;
        self.keys.get_mut(&key)?.timer = None;
        Some(key)
    }

    pub fn next_timer(&self) -> Option<Timestamp> {
        self.timers.first().map(|(due, _)| *due)
    }

    fn rotation(&mut self, priority: Priority) -> &mut Rotation {
        if priority == Priority::Urgent { &mut self.urgent } else { &mut self.normal }
    }
}

/// Waiting keys: first come, first served within a namespace, and one key from each namespace in turn.
#[derive(Default)]
struct Rotation {
    turns: VecDeque<String>,
    waiting: HashMap<String, VecDeque<ObjectRef>>,
}

impl Rotation {
    fn push(&mut self, key: ObjectRef) {
        match self.waiting.get_mut(key.namespace()) {
            Some(keys) => keys.push_back(key),
            None => {
                self.turns.push_back(key.namespace().to_owned());
                self.waiting.insert(key.namespace().to_owned(), VecDeque::from([key]));
            }
        }
    }

    /// A namespace that is passed over for lack of room keeps its place.
    fn pop(&mut self, has_room: impl Fn(&str) -> bool) -> Option<ObjectRef> {
        loop {
            let namespace = self.turns.remove(self.turns.iter().position(|namespace| has_room(namespace))?)?;
            let keys = self.waiting.get_mut(&namespace)?;
            let key = keys.pop_front();
            if keys.is_empty() {
                self.waiting.remove(&namespace);
            } else {
                self.turns.push_back(namespace);
            }
            if key.is_some() {
                return key;
            }
        }
    }

    fn remove(&mut self, key: &ObjectRef) {
        if let Some(keys) = self.waiting.get_mut(key.namespace()) {
            keys.retain(|waiting| waiting != key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::object::Kind;

    const START: Timestamp = Timestamp::UNIX_EPOCH;

    fn key(path: &str) -> ObjectRef {
        let (namespace, name) = path.split_once('/').unwrap();
        ObjectRef::new(Kind::Rollout, namespace, name)
    }

    fn queue_of(paths: &[&str]) -> Queue {
        let mut queue = Queue::new(Limits { in_all: 4, per_namespace: 2, reserved: 1 });
        paths.iter().for_each(|path| queue.add(key(path), Priority::Normal));
        queue
    }

    fn fire_timers(queue: &mut Queue, now: Timestamp) -> Option<Timestamp> {
        while let Some(key) = queue.take_due(now) {
            queue.add(key, Priority::Normal);
        }
        queue.next_timer()
    }

    fn drain(queue: &mut Queue) -> Vec<String> {
        let mut order = Vec::new();
        while let Some((key, _)) = queue.start() {
            order.push(format!("{}/{}", key.namespace(), key.name()));
            queue.finish(key, Finished::SETTLED, START);
        }
        order
    }

    #[test]
    fn namespaces_take_turns_and_a_key_waits_once() {
        let mut queue = queue_of(&["noisy/1", "noisy/2", "noisy/1", "noisy/3", "quiet/1"]);
        assert_eq!(drain(&mut queue), ["noisy/1", "quiet/1", "noisy/2", "noisy/3"]);
        assert!(queue.keys.is_empty() && queue.normal.waiting.is_empty() && queue.running_by_namespace.is_empty());
    }

    #[test]
    fn an_order_overtakes_everything_and_runs_once() {
        let mut queue = queue_of(&["a/1", "b/1", "c/1"]);
        queue.add(key("c/1"), Priority::Urgent);
        queue.add(key("c/1"), Priority::Normal);
        assert_eq!(drain(&mut queue), ["c/1", "a/1", "b/1"]);
    }

    #[test]
    fn a_key_woken_while_running_runs_again_afterwards() {
        let mut queue = queue_of(&["a/1"]);
        let (running, _) = queue.start().unwrap();
        queue.add(key("a/1"), Priority::Urgent);
        assert_eq!(queue.start(), None);
        queue.finish(running, Finished::SETTLED, START);
        assert_eq!(queue.start(), Some((key("a/1"), Priority::Urgent)));
    }

    #[test]
    fn a_stuck_namespace_leaves_workers_for_the_others() {
        let mut queue = queue_of(&["stuck/1", "stuck/2", "stuck/3"]);
        let (first, _) = queue.start().unwrap();
        queue.start().unwrap();
        queue.add(key("other/1"), Priority::Normal);
        assert_eq!(drain(&mut queue), ["other/1"]);
        queue.finish(first, Finished::SETTLED, START);
        assert_eq!(drain(&mut queue), ["stuck/3"]);
    }

    #[test]
    fn the_last_worker_is_kept_for_a_namespace_that_has_none() {
        let mut queue = queue_of(&["a/1", "a/2", "b/1", "b/2"]);
        assert_eq!(std::iter::from_fn(|| queue.start()).count(), 3);
        queue.add(key("c/1"), Priority::Normal);
        queue.add(key("d/1"), Priority::Normal);
        assert_eq!(std::iter::from_fn(|| queue.start()).collect::<Vec<_>>(), [(key("c/1"), Priority::Normal)]);
    }

    #[test]
    fn a_flood_of_orders_starves_nobody() {
        let mut queue = queue_of(&["quiet/1"]);
        (0..20).for_each(|n| queue.add(key(&format!("noisy/{n}")), Priority::Urgent));
        assert_eq!(drain(&mut queue).iter().position(|path| path == "quiet/1"), Some(4));
    }

    #[test]
    fn a_timer_is_exact_and_each_pass_replaces_it() {
        let mut queue = queue_of(&["a/1"]);
        let due = START + Duration::from_secs(10);
        let (running, _) = queue.start().unwrap();
        queue.finish(running, Finished { wake_at: Some(due), retry: false }, START);
        assert_eq!(fire_timers(&mut queue, due - Duration::from_nanos(1)), Some(due));
        assert_eq!(queue.start(), None);
        assert_eq!(fire_timers(&mut queue, due), None);

        let (running, _) = queue.start().unwrap();
        queue.finish(running, Finished { wake_at: Some(due + Duration::from_secs(1)), retry: false }, due);
        queue.add(key("a/1"), Priority::Normal);
        assert_eq!(drain(&mut queue), ["a/1"]);
        assert_eq!(fire_timers(&mut queue, due), None);
    }

    #[test]
    fn failures_back_off_up_to_a_limit() {
        let mut queue = queue_of(&["a/1"]);
        let mut now = START;
        let mut delays = Vec::new();
        for _ in 0..40 {
            let (running, _) = queue.start().unwrap();
            queue.finish(running, Finished::RETRY, now);
            let due = fire_timers(&mut queue, now).unwrap();
            delays.push(due.duration_since(now).as_millis());
            now = due;
            fire_timers(&mut queue, now);
        }
        assert_eq!(delays[..3], [50, 100, 200]);
        assert_eq!(delays[39], 30_000);
    }
}
