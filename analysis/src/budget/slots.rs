//! A weighted semaphore that serves namespaces in turn.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

pub struct Slots {
    limits: Limits,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) capacity: usize,
    /// Units that only a namespace holding none may take, so that one tenant's slow work cannot fill them all.
    pub(crate) reserved: usize,
    /// The most units that a namespace may hold, unless they are a single slot.
    pub(crate) per_namespace: usize,
}

#[derive(Default)]
struct State {
    /// May exceed the capacity after [`Slot::resize`].
    held: usize,
    next_ticket: u64,
    tenants: HashMap<Arc<str>, Tenant>,
    /// The namespaces that have waiters, next in turn first.
    turns: VecDeque<Arc<str>>,
}

#[derive(Default)]
struct Tenant {
    held: usize,
    waiting: BTreeMap<u64, (usize, oneshot::Sender<()>)>,
}

/// A place in the queue, and then the slot itself. Dropping it gives up either.
pub struct Slot {
    slots: Arc<Slots>,
    namespace: Arc<str>,
    ticket: u64,
    units: usize,
}

impl Slots {
    pub fn new(count: usize) -> Arc<Self> {
        let capacity = count.max(1);
        Self::with_limits(Limits { capacity, reserved: capacity / 4, per_namespace: capacity })
    }

    pub(crate) fn with_limits(limits: Limits) -> Arc<Self> {
        Arc::new(Self { limits, state: Mutex::default() })
    }

    pub async fn acquire(self: &Arc<Self>, namespace: &str) -> Slot {
        self.acquire_many(namespace, 1).await
    }

    /// A request for more `units` than the capacity waits until it is the only holder.
    pub(crate) async fn acquire_many(self: &Arc<Self>, namespace: &str, units: usize) -> Slot {
        let (grant, granted) = oneshot::channel();
        let slot = self.enqueue(namespace.into(), units.clamp(1, self.limits.capacity), grant);
        // The sender is dropped unused only when `slot` is.
        let _ = granted.await;
        slot
    }

    pub(crate) fn try_acquire_many(self: &Arc<Self>, namespace: &str, units: usize) -> Option<Slot> {
        let (grant, mut granted) = oneshot::channel();
        let slot = self.enqueue(namespace.into(), units.clamp(1, self.limits.capacity), grant);
        granted.try_recv().ok().map(|()| slot)
    }

    fn enqueue(self: &Arc<Self>, namespace: Arc<str>, units: usize, grant: oneshot::Sender<()>) -> Slot {
        let state = &mut *self.state.lock();
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        let tenant = state.tenants.entry(namespace.clone()).or_default();
        if tenant.waiting.is_empty() {
            state.turns.push_back(namespace.clone());
        }
        tenant.waiting.insert(ticket, (units, grant));
        state.grant(self.limits);
        Slot { slots: self.clone(), namespace, ticket, units }
    }
}

impl State {
    fn grant(&mut self, limits: Limits) {
        while let Some((index, units)) = self.find_next_turn(limits) {
            // Smaller requests do not overtake it, or it could starve.
            if self.held + units > limits.capacity {
                return;
            }
            let Some(name) = self.turns.remove(index) else { return };
            let Some(tenant) = self.tenants.get_mut(&name) else { continue };
            let Some((_, (_, grant))) = tenant.waiting.pop_first() else { continue };
            tenant.held += units;
            self.held += units;
            // A waiter that is just being dropped returns the slot itself.
            let _ = grant.send(());
            if !tenant.waiting.is_empty() {
                self.turns.push_back(name);
            }
        }
    }

    /// The index in `turns` and the request of the first namespace whose own holdings do not make it wait.
    fn find_next_turn(&self, limits: Limits) -> Option<(usize, usize)> {
        self.turns.iter().enumerate().find_map(|(index, name)| {
            let tenant = self.tenants.get(name)?;
            let (_, &(units, _)) = tenant.waiting.first_key_value()?;
            let fits =
                tenant.held + units <= limits.per_namespace && self.held + units + limits.reserved <= limits.capacity;
            (tenant.held == 0 || fits).then_some((index, units))
        })
    }
}

impl Slot {
    /// Corrects a granted slot to what is really in use. It never waits: any excess delays later requests.
    pub(crate) fn resize(&mut self, units: usize) {
        let (state, units) = (&mut *self.slots.state.lock(), units.max(1));
        let Some(tenant) = state.tenants.get_mut(&self.namespace) else { return };
        tenant.held = tenant.held - self.units + units;
        state.held = state.held - self.units + units;
        self.units = units;
        state.grant(self.slots.limits);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let state = &mut *self.slots.state.lock();
        let Some(tenant) = state.tenants.get_mut(&self.namespace) else { return };
        if tenant.waiting.remove(&self.ticket).is_none() {
            tenant.held -= self.units;
            state.held -= self.units;
        } else if tenant.waiting.is_empty() {
            state.turns.retain(|name| *name != self.namespace);
        }
        if tenant.held == 0 && tenant.waiting.is_empty() {
            state.tenants.remove(&self.namespace);
        }
        state.grant(self.slots.limits);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    struct Waiter {
        slot: Slot,
        granted: oneshot::Receiver<()>,
    }

    impl Waiter {
        fn new(slots: &Arc<Slots>, namespace: &str) -> Self {
            Self::with_units(slots, namespace, 1)
        }

        fn with_units(slots: &Arc<Slots>, namespace: &str, units: usize) -> Self {
            let (grant, granted) = oneshot::channel();
            Self { slot: slots.enqueue(namespace.into(), units, grant), granted }
        }

        fn holds(&self) -> bool {
            !self.granted.is_empty()
        }
    }

    #[test]
    fn namespaces_take_turns() {
        let slots = Slots::new(1);
        let mut waiters: Vec<_> = ["a", "a", "a", "a", "b", "b", "c"].map(|name| Waiter::new(&slots, name)).into();
        let mut served = String::new();
        while let Some(at) = waiters.iter().position(Waiter::holds) {
            served.push_str(&waiters.remove(at).slot.namespace);
        }
        assert_eq!(served, "aabcaba");
    }

    #[test]
    fn one_namespace_cannot_fill_every_slot() {
        let slots = Slots::new(8);
        let noisy: Vec<_> = (0..100).map(|_| Waiter::new(&slots, "noisy")).collect();
        assert_eq!(noisy.iter().filter(|waiter| waiter.holds()).count(), 6);
        assert!(Waiter::new(&slots, "quiet").holds());
    }

    #[test]
    fn a_namespace_at_its_limit_delays_only_itself() {
        let slots = Slots::with_limits(Limits { capacity: 48, reserved: 24, per_namespace: 8 });
        let mut noisy: Vec<_> = (0..10).map(|_| Waiter::with_units(&slots, "noisy", 4)).collect();
        assert_eq!(noisy.iter().filter(|waiter| waiter.holds()).count(), 2);
        assert!(slots.try_acquire_many("noisy", 1).is_none());
        assert!(slots.try_acquire_many("quiet", 4).is_some());

        noisy[0].slot.resize(1);
        noisy[1].slot.resize(3);
        assert_eq!(noisy.iter().filter(|waiter| waiter.holds()).count(), 3);
    }

    #[test]
    fn small_requests_do_not_starve_a_large_one() {
        let slots = Slots::new(10);
        let first = Waiter::with_units(&slots, "a", 2);
        let (large, small) = (Waiter::with_units(&slots, "b", 10), Waiter::with_units(&slots, "c", 1));
        assert!(!large.holds() && !small.holds());
        drop(first);
        assert!(large.holds() && !small.holds());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_order_of_arrivals_and_departures_loses_a_slot(
            count in 1..9usize, steps in prop::collection::vec((0..5usize, any::<prop::sample::Index>()), 0..80),
        ) {
            let slots = Slots::new(count);
            let mut waiters = Vec::new();
            for (action, which) in steps {
                match ["a", "b", "c"].get(action) {
                    Some(namespace) => waiters.push(Waiter::new(&slots, namespace)),
                    None if waiters.is_empty() => {}
                    None => drop(waiters.remove(which.index(waiters.len()))),
                }
                let held = waiters.iter().filter(|waiter| waiter.holds()).count();
                prop_assert!(held <= count);
                prop_assert!(held >= waiters.len().min(count - count / 4));
            }
            drop(waiters);
            let state = slots.state.lock();
            prop_assert_eq!((state.held, state.tenants.len(), state.turns.len()), (0, 0, 0));
        }
    }
}
