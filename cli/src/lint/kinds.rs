//! Tells the kinds that Serin serves from others, also when they are misspelt.

use serde_json::Value;
use serin_crds::FieldError;
use serin_crds::spelling::nearest;

use crate::api::Kind;

pub const SERVED: [Kind; 10] = [
    Kind::Rollout,
    Kind::AnalysisRun,
    Kind::AnalysisTemplate,
    Kind::ClusterAnalysisTemplate,
    Kind::Experiment,
    Kind::ScaledObject,
    Kind::ScaledJob,
    Kind::TriggerAuthentication,
    Kind::ClusterTriggerAuthentication,
    Kind::JobSet,
];

pub fn group(api_version: &str) -> &str {
    api_version.split('/').next().unwrap_or_default()
}

/// The served kind that `object` is meant to be, and what is wrong with how it says so.
pub fn identify(object: &Value) -> (Option<Kind>, Vec<FieldError>) {
    let [version, name] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
    // Other projects have a Rollout or an Experiment too, but Kubernetes itself has none.
    let fits = |kind: &Kind| {
        let is_same_project = version.split('.').next() == kind.api_version().split('.').next();
        (name == kind.name() && (is_same_project || !version.contains('.')))
            || nearest(group(version), [group(kind.api_version())]).is_some()
    };
    let candidates = SERVED.into_iter().filter(fits);
    let meant = nearest(name, candidates.clone().map(|kind| -> &str { kind.name() }));
    let Some(kind) = candidates.clone().find(|kind| Some(kind.name()) == meant) else {
        let names: Vec<_> = candidates.map(Kind::name).filter(|_| name.is_empty()).collect();
        let lacks_kind = || FieldError::required("kind", format_args!("write one, such as {}", names.join(", ")));
        return (None, Vec::from_iter((!names.is_empty()).then(lacks_kind)));
    };
    let fault = |(field, given, right): (&str, &str, &str)| match given {
        "" => Some(FieldError::required(field, format_args!("write {field}: {right}"))),
        _ => (given != right).then(|| FieldError::invalid(field, given, format_args!("did you mean {right}?"))),
    };
    let fields = [("apiVersion", version, kind.api_version()), ("kind", name, kind.name())];
    (Some(kind), fields.into_iter().filter_map(fault).collect())
}
