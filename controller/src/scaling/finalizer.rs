//! KEDA's finalizer. We add it only where deletion has work to do, and remove it whoever added it.

use serde_json::json;
use serin_crds::keda::FINALIZER;

use crate::index::{Life, Meta};
use crate::runtime::write::{Purpose, Write};

/// `None` if it is as wanted already.
pub fn set(meta: &Meta, life: &Life, is_wanted: bool) -> Option<Write> {
    let others = life.finalizers.iter().map(String::as_str).filter(|name| *name != FINALIZER);
    let finalizers: Vec<_> = others.chain(is_wanted.then_some(FINALIZER)).collect();
    let write = Write::merge(meta, Purpose::Annotate, json!({"metadata": {"finalizers": finalizers}}));
    (life.has_finalizer() != is_wanted).then_some(write)
}
