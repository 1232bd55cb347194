//! The memory, connections and threads that tenants' measurements and triggers share, each fair by namespace.
//!
//! A measurement acquires them in the order of [`Budgets`]' fields, and never waits for one while it holds a later
//! one, so they cannot deadlock. Inputs below a small size draw on no byte budget, and so never wait for large ones.

mod account;
mod fair_cache;
mod slots;

use std::sync::Arc;

pub use self::account::Held;
pub(crate) use self::account::{Account, timeout};
pub use self::fair_cache::FairCache;
use self::slots::Limits;
pub use self::slots::{Slot, Slots};

const MIB: usize = 1 << 20;

/// The largest reply, resolved metric or set of Secret values that draws on no budget.
pub(crate) const SMALL_INPUT_BYTES: usize = 16 << 10;
/// The most that work on a worker thread may decode, and again build, without drawing on [`Budgets::work`].
pub(crate) const SMALL_WORK_BYTES: usize = 2 * MIB;
/// The most memory that one reply may take once decoded.
const MAX_DECODED_MIB: usize = 80;

pub(crate) struct Budgets {
    /// Bytes of Secret values, from being read until their measurements end.
    pub(crate) secrets: Arc<Slots>,
    /// Bytes that arguments add to metrics that are being measured.
    pub(crate) arguments: Arc<Slots>,
    /// Open requests, and replies that have yet to be evaluated.
    requests: Arc<Slots>,
    /// Bytes of replies, from being read until they have been evaluated.
    replies: Arc<Slots>,
    /// Bytes of decoded replies and of the values that expressions build. A namespace holds one slot at a time.
    pub(crate) work: Arc<Slots>,
    /// Threads that decode replies and evaluate expressions.
    pub(crate) workers: Arc<Slots>,
}

impl Default for Budgets {
    fn default() -> Self {
        let create_slots =
            |capacity, per_namespace| Slots::with_limits(Limits { capacity, reserved: capacity / 2, per_namespace });
        Self {
            secrets: create_slots(16 * MIB, 2 * MIB),
            arguments: create_slots(16 * MIB, 2 * MIB),
            requests: create_slots(4096, 256),
            replies: create_slots(48 * MIB, 8 * MIB),
            work: create_slots(96 * MIB, 0),
            workers: Slots::new(4),
        }
    }
}

/// Refuses a reply whose decoded size is estimated at `bytes`, if that is over the limit.
pub fn check_decoded_size(bytes: usize) -> Result<usize, String> {
    if bytes <= MAX_DECODED_MIB * MIB {
        return Ok(bytes);
    }
    Err(format!(
        "the reply would take {} MiB once decoded, and the limit is {MAX_DECODED_MIB} MiB: return fewer values",
        bytes.div_ceil(MIB)
    ))
}
