//! ReplicaSets and pods as evidence.

use std::collections::BTreeMap;

use super::Explanation;
use crate::api::{Api, Kind, Object, Query};
use crate::view::pod::{Trouble, trouble};
use crate::view::replica_set::ReplicaSetView;

const MOST_TROUBLES: usize = 3;

pub fn images(set: Option<&Object>) -> String {
    set.map(|set| ReplicaSetView::without_roles(set).images().collect::<Vec<_>>().join(", ")).unwrap_or_default()
}

/// Those that lack pods, or have too many.
pub fn cite_sets(out: &mut Explanation, sets: &[Object]) {
    for set in sets.iter().map(ReplicaSetView::without_roles) {
        let (wanted, available) = (set.desired(), set.available());
        if available != wanted || set.pods() != wanted {
            out.cite("ReplicaSet", format!("{} has {available} of {wanted} pods available", set.object.name()));
        }
        out.cite("Cannot create", set.failure().unwrap_or_default());
    }
}

/// One pod stands for all that are unready for the same reason.
pub fn cite_unready<'a>(out: &mut Explanation, pods: impl Iterator<Item = &'a Object>) {
    cite_unready_as(out, "", pods);
}

/// Like [`cite_unready`], with `prefix` before each pod's name.
pub fn cite_unready_as<'a>(out: &mut Explanation, prefix: &str, pods: impl Iterator<Item = &'a Object>) {
    let mut troubles = BTreeMap::<String, (&Object, Trouble, usize)>::new();
    for (pod, trouble) in pods.filter_map(|pod| Some((pod, trouble(pod)?))) {
        troubles.entry(trouble.reason.clone()).or_insert((pod, trouble, 0)).2 += 1;
    }
    for (pod, Trouble { reason, detail, crashed }, count) in troubles.into_values().take(MOST_TROUBLES) {
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        let detail = if detail.is_empty() { detail } else { format!(": {detail}") };
        out.cite("Pod", format!("{prefix}{}{others}: {reason}{detail}", pod.name()));
        match crashed {
            Some(container) => {
                out.suggest(format!("kubectl logs {} -c {container} --previous", pod.name()), "read why it ended");
            }
            None => out.suggest(format!("kubectl describe pod {}", pod.name()), "read its Events"),
        }
    }
}

pub async fn cite_labelled(out: &mut Explanation, api: &Api, label: &str) {
    let query = Query { labels: Some(format!("{label}={}", out.name)), ..Query::all(Kind::Pod) };
    match api.list(&query, |pod| trouble(pod).is_some()).await {
        Ok(pods) => cite_unready(out, pods.iter()),
        Err(error) => out.cite("Not read", error.to_string()),
    }
}
