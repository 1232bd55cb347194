//! A queue for each namespace and receiver. Its head is tried until it has left, so nothing overtakes it, and nothing
//! in another lane waits for it.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serin_analysis::Slots;
use serin_notifications::{Destination, Notification};

use super::plan::Receipt;
use super::record::Record;
use crate::index::Meta;
use crate::metrics::notifications::Occasion;

const MOST_PARCELS: usize = 2048;
const MOST_LANE_BYTES: usize = 4 << 20;
const MOST_LANES_IN_A_NAMESPACE: usize = 256;
/// Beyond this, only lanes that keep up take more.
const MOST_BYTES: usize = 64 << 20;
const SHORT_LANE_BYTES: usize = 16 << 10;
/// What a parcel takes besides its text.
const OVERHEAD: usize = 512;
/// To one service of a configuration, over all namespaces.
const MOST_IN_FLIGHT: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Lane {
    /// The Rollouts'.
    pub namespace: String,
    /// The configuration's.
    pub origin: String,
    pub to: Destination,
}

pub struct Parcel {
    pub about: About,
    pub notification: Notification,
    /// The uptime at which it was queued.
    pub since: Duration,
}

pub struct About {
    pub rollout: Meta,
    pub record: Arc<Record>,
    pub trigger: String,
    pub occasion: Occasion,
    pub receipt: Receipt,
}

#[derive(Default)]
pub struct Lanes(Mutex<State>);

#[derive(Default)]
struct State {
    /// A lane is here for as long as a task works for it.
    queues: HashMap<Lane, Queue>,
    lanes_by_namespace: HashMap<String, usize>,
    bytes: usize,
    servers: HashMap<(String, Destination), Weak<Slots>>,
}

#[derive(Default)]
struct Queue {
    /// Each with its size.
    parcels: VecDeque<(Parcel, usize)>,
    bytes: usize,
}

impl Lanes {
    /// Returns whether the lane is new, and so needs a task; or the parcel, if there is no room for it.
    pub fn push(&self, lane: &Lane, parcel: Parcel) -> Result<bool, Box<Parcel>> {
        let size = parcel.notification.size() + OVERHEAD;
        let State { queues, lanes_by_namespace, bytes, .. } = &mut *self.0.lock();
        let (queue, is_new) = match queues.entry(lane.clone()) {
            Entry::Occupied(entry) => (entry.into_mut(), false),
            Entry::Vacant(entry) => {
                let lanes = lanes_by_namespace.entry(lane.namespace.clone()).or_default();
                if *lanes >= MOST_LANES_IN_A_NAMESPACE {
                    return Err(parcel.into());
                }
                *lanes += 1;
                (entry.insert(Queue::default()), true)
            }
        };
        let most_bytes = if *bytes < MOST_BYTES { MOST_LANE_BYTES } else { SHORT_LANE_BYTES };
        if queue.parcels.len() >= MOST_PARCELS || queue.bytes >= most_bytes {
            return Err(parcel.into());
        }
        (queue.bytes, *bytes) = (queue.bytes + size, *bytes + size);
        queue.parcels.push_back((parcel, size));
        Ok(is_new)
    }

    /// A lane that has no more ends.
    pub fn pop(&self, lane: &Lane) -> Option<Parcel> {
        let State { queues, lanes_by_namespace, bytes, .. } = &mut *self.0.lock();
        let queue = queues.get_mut(lane)?;
        if let Some((parcel, size)) = queue.parcels.pop_front() {
            (queue.bytes, *bytes) = (queue.bytes - size, *bytes - size);
            return Some(parcel);
        }
        queues.remove(lane);
        let lanes = lanes_by_namespace.get_mut(&lane.namespace)?;
        *lanes -= 1;
        if *lanes == 0 {
            lanes_by_namespace.remove(&lane.namespace);
        }
        None
    }

    /// The turns at one service, which keep one that hangs from taking all our sockets.
    pub fn server(&self, lane: &Lane, has_address_for_each: bool) -> Arc<Slots> {
        let recipient = if has_address_for_each { lane.to.recipient.clone() } else { String::new() };
        let server = (lane.origin.clone(), Destination { service: lane.to.service.clone(), recipient });
        let servers = &mut self.0.lock().servers;
        servers.get(&server).and_then(Weak::upgrade).unwrap_or_else(|| {
            let slots = Slots::new(MOST_IN_FLIGHT);
            servers.retain(|_, slots| slots.strong_count() > 0);
            servers.insert(server, Arc::downgrade(&slots));
            slots
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::object::{Kind, ObjectRef};

    fn lane(namespace: &str, recipient: usize) -> Lane {
        Lane {
            namespace: namespace.into(),
            origin: "ops".into(),
            to: Destination::parse(&format!("slack:{recipient}")),
        }
    }

    fn push(lanes: &Lanes, lane: &Lane, bytes: usize) -> Option<bool> {
        let (key, created) = (ObjectRef::new(Kind::Rollout, &lane.namespace, "web"), Default::default());
        let rollout =
            Meta { key, uid: "".into(), version: 1, generation: 1, created, owner: None, changed: Duration::ZERO };
        let occasion = ("Normal", String::new());
        let about = About { rollout, record: Arc::default(), trigger: String::new(), occasion, receipt: Receipt::None };
        let mut notification = Notification::default();
        notification.message = "a".repeat(bytes);
        lanes.push(lane, Parcel { about, notification, since: Duration::ZERO }).ok()
    }

    #[test]
    fn a_full_lane_or_namespace_costs_no_other_its_place_and_leaves_nothing_behind() {
        let lanes = Lanes::default();
        let taken = |lane: &Lane, bytes| (0..9999).take_while(|_| push(&lanes, lane, bytes).is_some()).count();
        assert_eq!((taken(&lane("a", 0), 0), taken(&lane("a", 1), 1 << 20)), (MOST_PARCELS, 4));
        let opened = (2..999).filter(|number| taken(&lane("a", *number), 1 << 18) > 0).count();
        assert_eq!(opened + 2, MOST_LANES_IN_A_NAMESPACE);
        assert!(lanes.0.lock().bytes < 2 * MOST_BYTES);
        assert_eq!([push(&lanes, &lane("b", 0), 9), push(&lanes, &lane("b", 0), 9)], [Some(true), Some(false)]);

        for lane in (0..999).map(|number| lane("a", number)).chain([lane("b", 0)]) {
            while lanes.pop(&lane).is_some() {}
        }
        let state = lanes.0.lock();
        assert_eq!((state.queues.len(), state.lanes_by_namespace.len(), state.bytes), (0, 0, 0));
    }
}
