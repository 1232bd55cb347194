//! Traffic routers.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::is_zero;

/// The routers that split traffic between the stable version and the canary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutTrafficRouting {
    /// Routes with Istio.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub istio: Option<Box<IstioTrafficRouting>>,
    /// Routes with ingress-nginx.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nginx: Option<Box<NginxTrafficRouting>>,
    /// Routes with an AWS Application Load Balancer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alb: Option<Box<ALBTrafficRouting>>,
    /// Routes with a Service Mesh Interface TrafficSplit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub smi: Option<Box<SMITrafficRouting>>,
    /// Routes with Ambassador.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ambassador: Option<Box<AmbassadorTrafficRouting>>,
    /// Routes with AWS App Mesh.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_mesh: Option<Box<AppMeshTrafficRouting>>,
    /// Routes with Traefik.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traefik: Option<Box<TraefikTrafficRouting>>,
    /// The header and mirror routes that the controller owns, highest precedence first.
    #[serde(skip_serializing_if = "is_zero")]
    pub managed_routes: Vec<MangedRoutes>,
    /// Routes with Apache APISIX.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub apisix: Option<Box<ApisixTrafficRouting>>,
    /// Settings for router plugins, by plugin name.
    #[serde(skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "crate::schema::any_object")]
    pub plugins: BTreeMap<String, Value>,
    /// The weight that stands for all traffic. The default is 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_traffic_weight: Option<i32>,
}

/// A route that the controller creates and removes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MangedRoutes {
    /// The name that steps use for the route.
    pub name: String,
}

/// The Istio objects to edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct IstioTrafficRouting {
    /// The VirtualService whose weights to set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtual_service: Option<IstioVirtualService>,
    /// Splits by subsets of one host instead of by two Services.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination_rule: Option<IstioDestinationRule>,
    /// Several VirtualServices, instead of `virtualService`.
    #[serde(skip_serializing_if = "is_zero")]
    pub virtual_services: Vec<IstioVirtualService>,
}

/// A VirtualService and the routes in it to edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct IstioVirtualService {
    /// Its name, or `name.namespace`.
    pub name: String,
    /// The names of HTTP routes. Not needed if there is only one.
    #[serde(skip_serializing_if = "is_zero")]
    pub routes: Vec<String>,
    /// The TLS routes to edit.
    #[serde(skip_serializing_if = "is_zero")]
    pub tls_routes: Vec<TLSRoute>,
    /// The TCP routes to edit.
    #[serde(skip_serializing_if = "is_zero")]
    pub tcp_routes: Vec<TCPRoute>,
}

/// Picks out a TLS route.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TLSRoute {
    /// The port that the route matches.
    #[serde(skip_serializing_if = "is_zero")]
    pub port: i64,
    /// The server names that the route matches.
    #[serde(skip_serializing_if = "is_zero")]
    pub sni_hosts: Vec<String>,
}

/// Picks out a TCP route.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TCPRoute {
    /// The port that the route matches.
    #[serde(skip_serializing_if = "is_zero")]
    pub port: i64,
}

/// A DestinationRule whose subsets follow the two versions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct IstioDestinationRule {
    /// The DestinationRule's name.
    pub name: String,
    /// The subset to point at the canary.
    pub canary_subset_name: String,
    /// The subset to point at the stable version.
    pub stable_subset_name: String,
    /// Other subsets that the routes may send traffic to.
    #[serde(skip_serializing_if = "is_zero")]
    pub additional_subset_names: Vec<String>,
}

/// The Ingresses for which to keep a canary Ingress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NginxTrafficRouting {
    /// The prefix of the annotations that ingress-nginx reads, if not the usual one.
    #[serde(skip_serializing_if = "is_zero")]
    pub annotation_prefix: String,
    /// An Ingress that leads to the stable Service.
    #[serde(skip_serializing_if = "is_zero")]
    pub stable_ingress: String,
    /// Annotations for the canary Ingress, each given the prefix.
    #[serde(skip_serializing_if = "is_zero")]
    pub additional_ingress_annotations: BTreeMap<String, String>,
    /// Several Ingresses, instead of `stableIngress`.
    #[serde(skip_serializing_if = "is_zero")]
    pub stable_ingresses: Vec<String>,
    /// Annotations for the canary Ingress, used as written.
    #[serde(skip_serializing_if = "is_zero")]
    pub canary_ingress_annotations: BTreeMap<String, String>,
}

/// The load balancer Ingresses to edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ALBTrafficRouting {
    /// The Ingress whose action to set.
    #[serde(skip_serializing_if = "is_zero")]
    pub ingress: String,
    /// The Service port that the action forwards to.
    pub service_port: i32,
    /// The backend name in the Ingress's rules. The default is the stable Service.
    #[serde(skip_serializing_if = "is_zero")]
    pub root_service: String,
    /// The prefix of the annotations that the load balancer controller reads, if not the usual one.
    #[serde(skip_serializing_if = "is_zero")]
    pub annotation_prefix: String,
    /// Keeps each client on one version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stickiness_config: Option<StickinessConfig>,
    /// Several Ingresses, instead of `ingress`.
    #[serde(skip_serializing_if = "is_zero")]
    pub ingresses: Vec<String>,
}

/// Target group stickiness.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct StickinessConfig {
    /// Whether clients stick to a target group.
    pub enabled: bool,
    /// For how many seconds they stick.
    pub duration_seconds: i64,
}

/// The TrafficSplit to keep.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SMITrafficRouting {
    /// The Service that clients call. The default is the stable Service.
    #[serde(skip_serializing_if = "is_zero")]
    pub root_service: String,
    /// The TrafficSplit's name. The default is the Rollout's.
    #[serde(skip_serializing_if = "is_zero")]
    pub traffic_split_name: String,
}

/// The Mappings for which to keep a canary Mapping.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AmbassadorTrafficRouting {
    /// The names of Mappings that lead to the stable Service.
    pub mappings: Vec<String>,
}

/// The App Mesh objects to edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AppMeshTrafficRouting {
    /// The virtual service whose router gets the weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtual_service: Option<AppMeshVirtualService>,
    /// The virtual nodes of the two versions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtual_node_group: Option<AppMeshVirtualNodeGroup>,
}

/// A virtual service and the routes in it to edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AppMeshVirtualService {
    /// The virtual service's name.
    pub name: String,
    /// The names of the routes. The default is all of them.
    #[serde(skip_serializing_if = "is_zero")]
    pub routes: Vec<String>,
}

/// A virtual node for each version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AppMeshVirtualNodeGroup {
    /// The canary's virtual node.
    pub canary_virtual_node_ref: AppMeshVirtualNodeReference,
    /// The stable version's virtual node.
    pub stable_virtual_node_ref: AppMeshVirtualNodeReference,
}

/// Names a virtual node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AppMeshVirtualNodeReference {
    /// The virtual node's name.
    pub name: String,
}

/// The TraefikService to edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TraefikTrafficRouting {
    /// A weighted TraefikService that lists the stable and canary Services.
    pub weighted_traefik_service_name: String,
}

/// The APISIX object to edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ApisixTrafficRouting {
    /// The ApisixRoute whose weights to set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<ApisixRoute>,
}

/// An ApisixRoute and the rules in it to edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ApisixRoute {
    /// The ApisixRoute's name.
    pub name: String,
    /// The names of the rules.
    #[serde(skip_serializing_if = "is_zero")]
    pub rules: Vec<String>,
}
