//! TriggerAuthentications: whether those that a scaler names can be used, and the pass that lists their users.

use serin_crds::FieldError;
use serin_scaling::trigger::ADDRESS_KEYS;

use super::finalizer;
use crate::annotations::DESTINATIONS;
use crate::index::{Authentication, Authentications};
use crate::runtime::executor::Failure;
use crate::runtime::merge_patch;
use crate::runtime::object::ObjectRef;
use crate::runtime::pass::{Pass, Round, Turn};
use crate::runtime::write::{Refusal, Write};

pub struct AuthenticationPass;

impl Pass for AuthenticationPass {
    async fn round(&mut self, turn: Turn<'_>, _: &[Refusal]) -> Result<Round, Failure> {
        let Turn { executor, key, priority, .. } = turn;
        let Some((held, users)) = executor.index.authentication_and_users(key) else { return Ok(Round::SETTLED) };
        // The users of the cluster's kind are spread over shards, so no replica knows them all.
        let is_ours = !key.kind.is_cluster_scoped()
            && held.instance_id.as_deref() == executor.index.scope().instance_id.as_deref();
        let is_outdated = is_ours && held.status != users;
        let report = is_outdated.then(|| Write::status(&held.meta, merge_patch::between(&held.status, &users)));
        let write = if held.life.is_ending { finalizer::set(&held.meta, &held.life, false) } else { report };
        executor.apply(&held.meta, write.into_iter().collect(), priority).await.map(|()| Round::SETTLED)
    }

    /// It has only the one write.
    fn can_do_without(_: &Refusal) -> bool {
        false
    }
}

/// The parameters that it reads from Secrets and ConfigMaps. Those from `env` come from the tenant's workload.
fn list_stored_parameters(authentication: &Authentication) -> impl Iterator<Item = &String> {
    let sources =
        authentication.spec.iter().flat_map(|spec| spec.secret_target_ref.iter().chain(&spec.config_map_target_ref));
    sources.map(|source| &source.parameter)
}

pub fn list_address_parameters(authentication: &Authentication) -> impl Iterator<Item = &String> {
    list_stored_parameters(authentication).filter(|name| ADDRESS_KEYS.contains(&name.as_str()))
}

/// Whether its credentials may go only to the addresses that it supplies or lists.
pub fn is_bound(key: &ObjectRef, authentication: &Authentication) -> bool {
    let has_shared_credentials =
        key.kind.is_cluster_scoped() && list_stored_parameters(authentication).next().is_some();
    has_shared_credentials || authentication.destinations.is_some()
}

fn lacks_destination(key: &ObjectRef, authentication: &Authentication) -> bool {
    is_bound(key, authentication)
        && authentication.destinations.is_none()
        && list_address_parameters(authentication).next().is_none()
}

/// Whether each authentication that is named can be used.
pub fn check_authentications(authentications: &Authentications) -> Result<(), FieldError> {
    for (at, (key, held)) in authentications.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))) {
        let detail = match held.as_ref().map(|held| held.spec.as_ref().map(|spec| spec.unsupported_field())) {
            Some(Ok(None)) if held.as_ref().is_some_and(|held| lacks_destination(key, held)) => {
                format!(
                    "names no address for its credentials: its owner has to list them in the annotation {DESTINATIONS}"
                )
            }
            Some(Ok(None)) => continue,
            Some(Ok(Some(field))) => {
                format!("has spec.{field}, which Serin does not support: put the value in a Secret")
            }
            Some(Err(problem)) => format!("is malformed: {problem}"),
            None => "does not exist: create it".into(),
        };
        let path = format!("spec.triggers[{at}].authenticationRef.name");
        return Err(FieldError::invalid(path, key.name(), format!("this {} {detail}", key.kind)));
    }
    Ok(())
}
