//! Runs and Experiments follow their owner when its instance id changes. The instance that it left sends them all, and
//! the one that it came to fetches those that status names, since the other may be gone.

use serde_json::json;
use serin_crds::names::{LABEL_INSTANCE_ID, PARKED};

use super::budget::Priority;
use super::executor::{Executor, Failure};
use super::object::{ObjectRef, RawObject};
use super::write::{Cause, Change, Purpose, Refusal, Write};
use crate::index::{Meta, Watch};

/// For a Rollout or Experiment that is not in the index, though children of it are.
pub async fn send_children(executor: &Executor, key: &ObjectRef, priority: Priority) -> Result<(), Failure> {
    let mut children = executor.index.followers_of(key);
    // Its own watch may only be slower than theirs.
    if children.is_empty()
        || (key.kind.is_optional() && !matches!(executor.index.watch(key.kind), Watch::Following { .. }))
    {
        return Ok(());
    }
    let has_left = |owner: &RawObject| {
        // The children of a parked one are being sent ahead of it.
        let is_parked = owner.label(LABEL_INSTANCE_ID) == Some(PARKED);
        owner.metadata.deletion_timestamp.is_none() && !is_parked && !executor.index.scope().covers(key.kind, owner)
    };
    let Some(owner) = executor.read(key, priority).await?.filter(has_left) else { return Ok(()) };
    children.retain(|child| child.owner.as_ref().is_some_and(|by| *by.uid == *owner.uid()));
    for child in children {
        let write = relabel(&child.key, child.version, owner.label(LABEL_INSTANCE_ID));
        executor.apply(&child, vec![write], priority).await?;
    }
    Ok(())
}

/// Carries out a plan. What has the name of a child to be created may be that child, with another instance's label.
pub async fn apply(executor: &Executor, owner: &Meta, writes: Vec<Write>, priority: Priority) -> Result<(), Failure> {
    let applied = executor.apply(owner, writes, priority).await;
    if let Err(Failure::Refused(Refusal { target, cause: Cause::NameTaken, .. })) = &applied
        && target.kind.is_custom()
        && executor.index.uid_of(target).is_none()
    {
        fetch_child(executor, owner, target, priority).await?;
    }
    applied
}

/// Reads a run or Experiment live, and claims it if it is `owner`'s. It is `Lagging` until that has arrived in the
/// index: planning without it would start it again.
pub async fn fetch_child(
    executor: &Executor,
    owner: &Meta,
    key: &ObjectRef,
    priority: Priority,
) -> Result<(), Failure> {
    let index = &executor.index;
    let is_missing = |child: &RawObject| {
        let is_owned = child.metadata.owner_references.iter().flatten().any(|by| *by.uid == *owner.uid);
        is_owned && child.metadata.deletion_timestamp.is_none() && index.uid_of(key).is_none()
    };
    let Some(child) = executor.read(key, priority).await?.filter(is_missing) else { return Ok(()) };
    // It is the owner that has left, if a live read of it says so.
    executor.read(&owner.key, priority).await?;
    if index.uid_of(&owner.key).is_some() && !index.scope().covers(key.kind, &child) {
        let write = relabel(key, child.version(), index.scope().instance_id.as_deref());
        match executor.apply(owner, vec![write], priority).await {
            // A new run is better than a Rollout that cannot even abort.
            Err(Failure::Refused(refusal)) => {
                executor.notices.refused(&refusal);
                return Ok(());
            }
            outcome => outcome?,
        }
    }
    Err(Failure::Lagging)
}

fn relabel(child: &ObjectRef, version: u64, instance_id: Option<&str>) -> Write {
    let patch = json!({"metadata": {"labels": {LABEL_INSTANCE_ID: instance_id}}});
    Write::new(child.clone(), Purpose::Annotate, Change::Merge { version, patch })
}
