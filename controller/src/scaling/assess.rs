//! What taking over each ScaledObject and ScaledJob would mean, from one reading of the cluster.

use std::collections::BTreeSet;

use serin_crds::FieldError;
use serin_crds::keda::TriggerSpec;

use super::{job, object, target};
use crate::index::{Authentications, Index, ScalerSpec};
use crate::runtime::object::{Kind, ObjectRef};
use crate::shadow::{Assessment, Right};

pub fn assess(index: &Index) -> Vec<Assessment> {
    let one = |key: ObjectRef| if key.kind == Kind::ScaledJob { of_job(index, key) } else { of_object(index, key) };
    index.scalers().into_iter().filter_map(one).collect()
}

/// Why a ScaledObject or ScaledJob would be refused, before its target is looked for or a credential read.
pub fn problem(index: &Index, key: &ObjectRef) -> Option<FieldError> {
    match key.kind {
        Kind::ScaledJob => job::check(&index.job_family(key)?).err(),
        _ => object::check(&index.scaled_family(key)?).err(),
    }
}

fn need(rights: &mut BTreeSet<Right>, kind: Kind, subresource: &'static str, verbs: &'static str) {
    rights.extend(Right::each(kind, subresource, verbs));
}

fn common_rights(index: &Index, kind: Kind, triggers: &[TriggerSpec], named: &Authentications) -> BTreeSet<Right> {
    let mut rights = BTreeSet::new();
    index.scope().kinds().filter(|it| it.is_for_scaling()).for_each(|kind| need(&mut rights, kind, "", "list watch"));
    need(&mut rights, kind, "", "get patch");
    need(&mut rights, kind, "status", "patch");
    for spec in named.iter().flatten().filter_map(|(_, held)| held.as_ref()?.spec.as_ref().ok()) {
        let sources = [(Kind::Secret, &spec.secret_target_ref), (Kind::ConfigMap, &spec.config_map_target_ref)];
        sources.into_iter().filter(|(_, it)| !it.is_empty()).for_each(|(kind, _)| need(&mut rights, kind, "", "get"));
    }
    if triggers.iter().any(TriggerSpec::is_resource) {
        rights.insert(Right { group: "metrics.k8s.io", resource: "pods", subresource: "", verb: "list" });
    }
    rights
}

fn of_object(index: &Index, key: ObjectRef) -> Option<Assessment> {
    let (family, scope) = (index.scaled_family(&key)?, index.scope());
    let triggers = family.scaler.spec.as_ref().map_or(&[][..], |spec| spec.triggers());
    let mut rights = common_rights(index, key.kind, triggers, &family.authentications);
    let watched = family.scaler.target_key().filter(|workload| scope.serves(workload.kind));
    watched.iter().for_each(|workload| need(&mut rights, workload.kind, "scale", "get patch"));
    family.autoscalers.iter().for_each(|autoscaler| need(&mut rights, autoscaler.key.kind, "", "delete"));
    let problem = match object::check(&family) {
        Ok(sound) if watched.is_some() && family.target.is_none() => {
            Some(target::missing(&sound.spec.scale_target_ref, scope.instance_id.is_some()))
        }
        checked => checked.err(),
    };
    let replace = |key: &ObjectRef| format!("delete {} {} once asked to take over", key.kind, key.name());
    let actions = family.autoscalers.iter().map(|autoscaler| replace(&autoscaler.key)).collect();
    Some(Assessment { object: key, problem, rights, actions, has_bookkeeping: false })
}

fn of_job(index: &Index, key: ObjectRef) -> Option<Assessment> {
    let family = index.job_family(&key)?;
    let triggers = family.scaler.spec.as_ref().map_or(&[][..], |spec| spec.triggers());
    let mut rights = common_rights(index, key.kind, triggers, &family.authentications);
    need(&mut rights, Kind::WorkJob, "", "get create delete");
    let checked = job::check(&family);
    let deletions = checked.iter().flatten().flat_map(|spec| job::deletions(&family, spec));
    let actions = deletions.map(|write| format!("delete Job {}", write.target.name())).take(3).collect();
    Some(Assessment { object: key, problem: checked.err(), rights, actions, has_bookkeeping: false })
}
