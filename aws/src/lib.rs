//! [`LoadBalancers`] over the Elastic Load Balancing API, and signatures for metric providers.
//! The region and credentials are found as AWS's own tools do.

mod signer;

use std::collections::{BTreeSet, HashMap};

use async_trait::async_trait;
use aws_config::{BehaviorVersion, ConfigLoader};
use aws_sdk_elasticloadbalancingv2::Client;
use aws_sdk_elasticloadbalancingv2::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_elasticloadbalancingv2::types::TargetHealthStateEnum;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use serin_controller::{LoadBalancer, LoadBalancers, TargetGroup};
use serin_crds::AwsResourceRef;
use tokio::sync::OnceCell;

pub use self::signer::Signer;

const RESOURCE_TAG: &str = "ingress.k8s.aws/resource";
const MOST_TAGGED_AT_ONCE: usize = 20;

fn loader() -> ConfigLoader {
    let https = aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::Ring));
    aws_config::defaults(BehaviorVersion::latest()).http_client(https.build_https())
}

/// It connects on first use.
#[derive(Default)]
pub struct Elb {
    client: OnceCell<Client>,
    resource_tag: Option<String>,
}

impl Elb {
    /// `resource_tag` is the tag that says which Ingress and Service a target group is for, if not the usual one.
    pub fn new(resource_tag: Option<String>) -> Self {
        Self { client: OnceCell::new(), resource_tag }
    }

    async fn client(&self) -> &Client {
        self.client.get_or_init(|| async { Client::new(&loader().load().await) }).await
    }

    /// Each rule's weights, by the ARN of the target group.
    async fn rules(&self, balancer: &str) -> Result<Vec<Vec<(String, i32)>>, String> {
        let client = self.client().await;
        let listeners = client.describe_listeners().load_balancer_arn(balancer).into_paginator().items().send();
        let mut rules = Vec::new();
        for listener in listeners.try_collect().await.map_err(explain)? {
            let pages = client.describe_rules().set_listener_arn(listener.listener_arn).into_paginator().items().send();
            let actions =
                pages.try_collect().await.map_err(explain)?.into_iter().flat_map(|rule| rule.actions).flatten();
            for groups in actions.filter_map(|action| action.forward_config?.target_groups) {
                rules.push(groups.into_iter().filter_map(|it| Some((it.target_group_arn?, it.weight?))).collect());
            }
        }
        Ok(rules)
    }

    /// By ARN, the Ingress, Service and port that each group stands for.
    async fn resources(&self, groups: Vec<String>) -> Result<HashMap<String, String>, String> {
        let mut resources = HashMap::new();
        for some in groups.chunks(MOST_TAGGED_AT_ONCE) {
            let reply = self.client().await.describe_tags().set_resource_arns(Some(some.into())).send().await;
            for group in reply.map_err(explain)?.tag_descriptions.into_iter().flatten() {
                let tag = group
                    .tags
                    .into_iter()
                    .flatten()
                    .find(|tag| tag.key() == Some(self.resource_tag.as_deref().unwrap_or(RESOURCE_TAG)));
                resources.extend(group.resource_arn.zip(tag.and_then(|tag| tag.value)));
            }
        }
        Ok(resources)
    }
}

#[async_trait]
impl LoadBalancers for Elb {
    async fn find(&self, hostname: &str) -> Result<Option<LoadBalancer>, String> {
        let mut all = self.client().await.describe_load_balancers().into_paginator().items().send();
        let arn = loop {
            match all.try_next().await.map_err(explain)? {
                None => return Ok(None),
                // AWS keeps the capitals of a load balancer's name, and an Ingress's status does not.
                Some(found) if found.dns_name().is_some_and(|name| name.eq_ignore_ascii_case(hostname)) => {
                    break found.load_balancer_arn.unwrap_or_default();
                }
                Some(_) => {}
            }
        };
        let rules = self.rules(&arn).await?;
        let groups: BTreeSet<_> = rules.iter().flatten().map(|(group, _)| group.clone()).collect();
        let resources = self.resources(groups.into_iter().collect()).await?;
        let group = |(arn, weight): (String, i32)| TargetGroup {
            resource: resources.get(&arn).cloned().unwrap_or_default(),
            id: identify(arn),
            weight,
        };
        let rules = rules.into_iter().map(|rule| rule.into_iter().map(group).collect()).collect();
        Ok(Some(LoadBalancer { id: identify(arn), rules }))
    }

    async fn targets(&self, group: &str) -> Result<Vec<String>, String> {
        let reply =
            self.client().await.describe_target_health().target_group_arn(group).send().await.map_err(explain)?;
        let targets = reply.target_health_descriptions.into_iter().flatten();
        let staying =
            targets.filter(|it| it.target_health().and_then(|it| it.state()) != Some(&TargetHealthStateEnum::Draining));
        Ok(staying.filter_map(|it| it.target?.id).collect())
    }
}

/// An ARN ends in `:loadbalancer/app/NAME/ID` or `:targetgroup/NAME/ID`. The full names are CloudWatch's dimensions.
fn identify(arn: String) -> AwsResourceRef {
    let resource = arn.rsplit(':').next().unwrap_or_default();
    let name = resource.rsplit('/').nth(1).unwrap_or_default().into();
    AwsResourceRef { name, full_name: resource.trim_start_matches("loadbalancer/").into(), arn }
}

/// It goes into an Event, so it has nothing of the request or of the credentials.
fn explain<E: ProvideErrorMetadata, R>(error: SdkError<E, R>) -> String {
    match error.as_service_error().and_then(ProvideErrorMetadata::code) {
        Some(code) => format!("AWS answers {code}; the controller needs the rights elasticloadbalancing:Describe*"),
        None => format!("AWS cannot be asked ({error}); check the controller's AWS_REGION and credentials"),
    }
}
