//! What would come of each Rollout's subscriptions, from one reading of the cluster.

use std::collections::BTreeSet;
use std::collections::btree_map::{BTreeMap, Entry};

use k8s_openapi::api::core::v1::ConfigMap;
use serin_crds::FieldError;
use serin_notifications::{CONFIG_MAP, Config, Data, Routing, SECRET};

use super::record::in_one_line;
use super::{NotificationOptions, subject};
use crate::analysis_run::secret_text;
use crate::runtime::api::{ApiError, Request};
use crate::runtime::executor::Executor;
use crate::runtime::object::{Kind, ObjectRef};
use crate::shadow::Assessment;

#[derive(Debug, Default)]
pub struct NotificationSurvey {
    /// The namespaces whose ConfigMap has a subscriber.
    pub origins: BTreeSet<String>,
    /// What is wrong in the ConfigMaps, also where nobody subscribes to it, and what could not be read.
    pub notes: Vec<String>,
}

struct Found {
    config: Config,
    /// Whoever asks may not read the ConfigMap, or else the Secret.
    unread: Option<Kind>,
}

impl Found {
    fn is_certain_of(&self, complaint: &str) -> bool {
        self.unread.is_none_or(|kind| kind == Kind::Secret && !Config::is_about_the_secret(complaint))
    }
}

/// Adds a problem to each Rollout that has a subscription which would get nothing.
pub async fn assess(
    executor: &Executor,
    options: &NotificationOptions,
    assessments: &mut [Assessment],
) -> Result<NotificationSurvey, ApiError> {
    let (mut survey, mut found) = (NotificationSurvey::default(), BTreeMap::<String, Found>::new());
    for assessment in assessments.iter_mut().filter(|it| it.object.kind == Kind::Rollout) {
        let Some(rollout) = executor.index.rollout(&assessment.object) else { continue };
        let own = Some(assessment.object.namespace()).filter(|own| options.self_service && *own != options.namespace);
        let namespaces: Vec<_> = [options.namespace.as_str()].into_iter().chain(own).collect();
        for namespace in &namespaces {
            if let Entry::Vacant(entry) = found.entry((*namespace).into()) {
                entry.insert(read(executor, namespace, *namespace != options.namespace, &mut survey.notes).await?);
            }
        }
        let serving: Vec<_> = namespaces.iter().map(|namespace| &found[*namespace]).collect();
        let configs: Vec<_> = serving.iter().map(|it| &it.config).collect();
        let routing = Routing::of(&configs, &subject::data(&rollout.labels), &subject::data(&rollout.annotations));
        survey.origins.extend(routing.routes.iter().map(|route| namespaces[route.config].to_owned()));
        let is_certain = |problem: &String| serving.iter().all(|it| it.is_certain_of(problem));
        let problems: Vec<_> = routing.problems.into_iter().filter(is_certain).collect();
        if !problems.is_empty() && assessment.problem.is_none() {
            assessment.problem = Some(FieldError::new("notifications", in_one_line(&problems)));
        }
    }
    Ok(survey)
}

async fn read(
    executor: &Executor,
    namespace: &str,
    is_tenants: bool,
    notes: &mut Vec<String>,
) -> Result<Found, ApiError> {
    let mut unread = None;
    let mut get = async |kind, name| match executor.api.send(&ObjectRef::new(kind, namespace, name), Request::Get).await
    {
        Err(error) if error.code() == Some(403) => {
            unread = Some(kind);
            notes.push(format!("you may not get {kind} {namespace}/{name}, so what depends on it is not checked"));
            Ok(None)
        }
        Err(error) if error.code() == Some(404) => Ok(None),
        reply => reply.map(Some),
    };
    let map = get(Kind::ConfigMap, CONFIG_MAP).await?.and_then(|body| serde_json::from_str::<ConfigMap>(&body).ok());
    let secret = if map.is_some() { get(Kind::Secret, SECRET).await? } else { None };
    let secret = secret.and_then(|body| serde_json::from_str(&body).ok()).map(secret_text).unwrap_or_default();
    let data: Data = map.and_then(|map| map.data).unwrap_or_default();
    let found = Found { config: Config::parse(namespace, is_tenants, &data, secret), unread };
    let complaints = found.config.complaints().into_iter().filter(|complaint| found.is_certain_of(complaint));
    notes.extend(complaints.map(|complaint| format!("{}: {complaint}", found.config.name())));
    Ok(found)
}
