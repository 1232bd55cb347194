//! Where the values of a run's arguments come from, and how they get into its metrics.

mod field_path;
mod placeholders;

use std::cell::LazyCell;

use serin_crds::{AnalysisRunArgument, AnalysisRunSpec, Argument, FieldError, SecretKeyRef};

pub(crate) use self::placeholders::Substitution;
use crate::text::excerpt;

/// Gives each of a Rollout's analysis arguments its literal value. `rollout` is called only for a `fieldRef`.
pub fn from_rollout(
    args: &[AnalysisRunArgument],
    stable_hash: &str,
    latest_hash: &str,
    rollout: impl FnOnce() -> serde_json::Value,
) -> Result<Vec<Argument>, FieldError> {
    let rollout = LazyCell::new(rollout);
    let resolve = |(index, arg): (usize, &AnalysisRunArgument)| {
        let invalid = |field: &str, problem: String| FieldError {
            path: format!("args[{index}].valueFrom.{field}"),
            message: format!("argument '{}': {problem}", excerpt(&arg.name)),
        };
        let source = arg.value_from.as_ref();
        let hash = source.and_then(|source| source.pod_template_hash_value.as_deref());
        let value = match (hash, source.and_then(|source| source.field_ref.as_ref())) {
            (Some("Stable"), _) => stable_hash.to_owned(),
            (Some("Latest"), _) => latest_hash.to_owned(),
            (Some(other), _) => {
                return Err(invalid("podTemplateHashValue", format!("use Stable or Latest, not '{}'", excerpt(other))));
            }
            (None, Some(field)) => field_path::read(&rollout, &field.field_path).map_err(|problem| {
                invalid("fieldRef.fieldPath", format!("invalid path {}: {problem}", excerpt(&field.field_path)))
            })?,
            (None, None) => arg.value.clone(),
        };
        Ok(Argument { name: arg.name.clone(), value: Some(value), value_from: None })
    };
    args.iter().enumerate().map(resolve).collect()
}

/// The arguments whose values must be read from Secrets in the run's namespace before each measurement.
pub fn secret_refs(spec: &AnalysisRunSpec) -> impl Iterator<Item = (&str, &SecretKeyRef)> {
    spec.args.iter().filter_map(|arg| Some((arg.name.as_str(), secret_ref(arg)?)))
}

pub(crate) fn secret_ref(arg: &Argument) -> Option<&SecretKeyRef> {
    arg.value_from.as_ref()?.secret_key_ref.as_ref()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::parse;

    fn values(args: Value, rollout: impl FnOnce() -> Value) -> Result<Vec<String>, FieldError> {
        let args = from_rollout(&parse::<Vec<_>>(args), "old", "new", rollout)?;
        Ok(args.into_iter().map(|arg| arg.value.unwrap()).collect())
    }

    #[test]
    fn literals_and_hashes_do_not_need_the_rollout() {
        let args = json!([
            {"name": "a", "value": "1"},
            {"name": "b"},
            {"name": "c", "value": "loses", "valueFrom": {"podTemplateHashValue": "Stable"}},
            {"name": "d", "valueFrom": {"podTemplateHashValue": "Latest"}},
        ]);
        assert_eq!(values(args, || unreachable!()).unwrap(), ["1", "", "old", "new"]);
    }

    #[test]
    fn field_refs_read_the_rollout() {
        let field = |path| json!({"name": "a", "valueFrom": {"fieldRef": {"fieldPath": path}}});
        let rollout = || json!({"metadata": {"name": "web"}, "spec": {"replicas": 2}});
        assert_eq!(values(json!([field("metadata.name"), field("spec.replicas")]), rollout).unwrap(), ["web", "2"]);

        let error = values(json!([field("metadata.name"), field("spec.size")]), rollout).unwrap_err();
        assert_eq!(error.path, "args[1].valueFrom.fieldRef.fieldPath");
        assert!(error.message.starts_with("argument 'a': invalid path spec.size"), "{error}");
    }

    #[test]
    fn lists_only_secret_arguments() {
        let spec = parse(json!({"metrics": [], "args": [
            {"name": "plain", "value": "1"},
            {"name": "token", "valueFrom": {"secretKeyRef": {"name": "prometheus", "key": "bearer"}}},
        ]}));
        let found: Vec<_> = secret_refs(&spec).map(|(arg, secret)| (arg, &*secret.name, &*secret.key)).collect();
        assert_eq!(found, [("token", "prometheus", "bearer")]);
    }
}
