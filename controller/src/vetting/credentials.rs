//! Reports the addresses and AWS identities that the controller refuses unless its operator allows them.

use serde_json::{Value, json};
use serin_analysis::guard::{Destinations, OwnPod};
use serin_crds::keda::TriggerSpec;
use serin_crds::{FieldError, Metric};

use super::{Case, Severity};

/// The providers that have an `authentication`, as JSON pointers.
const AUTHENTICATED_PROVIDERS: [&str; 3] = ["/web", "/prometheus", "/plugin/serin~1compare/prometheus"];
const LOOPBACK_NOTE: &str = "it is an address of the controller's own pod, which is refused unless the controller has \
                             --allow-loopback, or lists the address in --allow-destination";
const AWS_NOTE: &str = "it is refused unless the controller lists it in --allow-aws-identity";

/// Only the text is checked: no name is resolved, and no argument substituted.
fn is_loopback_url(text: &str) -> bool {
    let destinations = Destinations::default().with_protected_pod(Some(OwnPod::default()));
    serin_analysis::net::http_url(text).is_some_and(|url| {
        destinations.reach(&url).is_ok() && destinations.for_arbitrary_requests().reach(&url).is_err()
    })
}

fn list_refused_fields(provider: &Value) -> Vec<FieldError> {
    let mut refused = Vec::new();
    let mut check = |pointer: String, is_refused: fn(&str) -> bool, note: &str| {
        if provider.pointer(&pointer).and_then(Value::as_str).is_some_and(is_refused) {
            refused.push(FieldError::new(format!("provider{}", pointer.replace('/', ".").replace("~1", "/")), note));
        }
    };
    check("/web/url".into(), is_loopback_url, LOOPBACK_NOTE);
    for prefix in AUTHENTICATED_PROVIDERS {
        check(format!("{prefix}/authentication/oauth2/tokenUrl"), is_loopback_url, LOOPBACK_NOTE);
        for field in ["profile", "roleArn"] {
            check(format!("{prefix}/authentication/sigv4/{field}"), |name| !name.is_empty(), AWS_NOTE);
        }
    }
    refused
}

impl Case<'_> {
    pub(super) fn report_refused_metric_fields(&mut self, index: usize, metric: &Metric) {
        for problem in list_refused_fields(&json!(metric.provider)) {
            self.note(Severity::Info, problem.under(format_args!("spec.metrics[{index}]")));
        }
    }

    pub(super) fn report_refused_trigger_url(&mut self, path: &str, trigger: &TriggerSpec) {
        if trigger.type_ == "metrics-api" && trigger.metadata.get("url").is_some_and(|url| is_loopback_url(url)) {
            self.note(Severity::Info, FieldError::new(format!("{path}.metadata.url"), LOOPBACK_NOTE));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_urls_and_aws_identities_are_named_by_field() {
        let token = json!({"oauth2": {"tokenUrl": "http://[::1]/token"}});
        let role = json!({"sigv4": {"region": "eu-west-1", "roleArn": "arn:aws:iam::1:role/a"}});
        for (provider, expected) in [
            (json!({"web": {"url": "http://localhost:8090/{{args.path}}"}}), "provider.web.url"),
            (json!({"prometheus": {"authentication": token}}), "provider.prometheus.authentication.oauth2.tokenUrl"),
            (
                json!({"plugin": {"serin/compare": {"prometheus": {"authentication": role}}}}),
                "provider.plugin.serin/compare.prometheus.authentication.sigv4.roleArn",
            ),
            (json!({"prometheus": {"address": "http://localhost:9090"}}), ""),
            (json!({"web": {"url": "http://checks.shop"}}), ""),
        ] {
            let paths: String = list_refused_fields(&provider).into_iter().map(|problem| problem.path).collect();
            assert_eq!(paths, expected);
        }
    }
}
