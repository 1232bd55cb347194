//! Finds the link-local addresses in analysis templates. Argo Rollouts calls them, and Serin does not.
//! Only the text is judged: no name is resolved, and no argument filled in.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde_json::json;
use serin_analysis::guard::Destinations;
use serin_controller::{Assessment, ObjectRef, Scope};
use serin_crds::{AnalysisTemplateSpec, FieldError, RolloutSpec};

use super::templates::{ClusterTemplates, build_query};
use crate::api::{Api, Kind, Object};

/// Where a provider has an address.
const FIELDS: [&str; 7] = [
    "prometheus.address",
    "prometheus.authentication.oauth2.tokenUrl",
    "web.url",
    "web.authentication.oauth2.tokenUrl",
    "graphite.address",
    "plugin.serin/compare.prometheus.address",
    "plugin.serin/compare.prometheus.authentication.oauth2.tokenUrl",
];

type Templates = HashMap<ObjectRef, AnalysisTemplateSpec>;

/// Makes it the problem of each Rollout that uses such a template, and has no other.
pub async fn assess(
    api: &Api,
    scope: &Scope,
    templates: &ClusterTemplates,
    assessments: &mut [Assessment],
) -> Result<()> {
    let templates: Templates =
        templates.0.iter().map(|(key, template)| (key.clone(), template.spec().unwrap_or_default())).collect();
    if templates.values().all(|spec| refusal(spec).is_none()) {
        return Ok(());
    }
    let affected =
        api.list(&build_query(scope, Kind::Rollout), |rollout| problem(rollout, &templates).is_some()).await?;
    let affected: HashMap<_, _> = affected.iter().map(|it| (ObjectRef::of(Kind::Rollout, it), it)).collect();
    for assessment in assessments.iter_mut().filter(|it| it.problem.is_none()) {
        assessment.problem = affected.get(&assessment.object).and_then(|rollout| problem(rollout, &templates));
    }
    Ok(())
}

/// The first in the templates that the Rollout names, or that those include.
fn problem(rollout: &Object, templates: &Templates) -> Option<FieldError> {
    let (mut wanted, mut seen) = (rollout.spec::<RolloutSpec>().ok()?.analysis_templates(), BTreeSet::new());
    while let Some(reference) = wanted.pop() {
        let key = match reference.cluster_scope {
            Some(true) => ObjectRef::new(Kind::ClusterAnalysisTemplate, "", &reference.template_name),
            _ => ObjectRef::new(Kind::AnalysisTemplate, rollout.namespace(), &reference.template_name),
        };
        let Some(spec) = templates.get(&key).filter(|_| seen.insert(key.clone())) else { continue };
        if let Some(refusal) = refusal(spec) {
            return Some(FieldError::new(format!("{} {}", key.kind, key.name()), refusal));
        }
        wanted.extend(spec.templates.iter().cloned());
    }
    None
}

fn refusal(spec: &AnalysisTemplateSpec) -> Option<String> {
    spec.metrics.iter().enumerate().find_map(|(at, metric)| {
        let provider = json!(metric.provider);
        FIELDS.iter().find_map(|field| {
            let address = field.split('.').fold(&provider, |value, key| &value[key]).as_str()?;
            let cause = Destinations::default().reach(&address.parse().ok()?).err()?;
            Some(format!("spec.metrics[{at}].provider.{field}: {cause}; give the server another address"))
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    use super::*;

    /// The Rollout names `outer`, which includes itself and the cluster's `inner`, whose metric has this provider.
    fn said(provider: Value) -> String {
        let includes = json!([{"templateName": "inner", "clusterScope": true}, {"templateName": "outer"}]);
        let unused = json!({"metrics": [{"provider": {"web": {"url": "http://169.254.9.9"}}}]});
        let templates = [
            (ObjectRef::new(Kind::AnalysisTemplate, "shop", "outer"), json!({"templates": includes})),
            (ObjectRef::new(Kind::AnalysisTemplate, "shop", "inner"), unused),
            (ObjectRef::new(Kind::ClusterAnalysisTemplate, "", "inner"), json!({"metrics": [{"provider": provider}]})),
        ];
        let strategy = json!({"canary": {"analysis": {"templates": [{"templateName": "outer"}]}}});
        let rollout = json!({"metadata": {"name": "web", "namespace": "shop"}, "spec": {"strategy": strategy}});
        let templates = templates.map(|(key, spec)| (key, from_value(spec).unwrap())).into();
        problem(&rollout.into(), &templates).map(|it| it.to_string()).unwrap_or_default()
    }

    #[test]
    fn a_link_local_address_is_named_with_its_template_and_field() {
        assert_eq!(
            said(json!({"web": {"url": "http://me:hunter2@169.254.1.1/{{args.path}}"}})),
            "ClusterAnalysisTemplate inner: spec.metrics[0].provider.web.url: 169.254.1.1:80 is a link-local address, \
             which Serin never calls; give the server another address"
        );
        for field in FIELDS {
            let at = |address: &str| said(field.rsplit('.').fold(json!(address), |value, key| json!({key: value})));
            assert!(at("https://[fe80::1]:9090").contains(field), "{field}");
            assert_eq!(["http://10.0.0.1", "http://prometheus", "{{args.address}}", ""].map(at), [""; 4], "{field}");
        }
    }
}
