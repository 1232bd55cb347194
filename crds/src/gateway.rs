//! The settings of the Gateway API router, which stand where Argo Rollouts' plugin has them.

use serde::Deserialize;

use crate::{FieldError, Kind, LabelSelector, RolloutTrafficRouting, decode};

pub const PLUGIN: &str = "argoproj-labs/gatewayAPI";
/// Relative to `trafficRouting`.
pub const FIELD: &str = "plugins[argoproj-labs/gatewayAPI]";

/// No schema prunes a misspelt field here, so it is refused.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// Of the routes. The default is the Rollout's.
    pub namespace: String,
    http_route: String,
    grpc_route: String,
    tcp_route: String,
    tls_route: String,
    http_routes: Vec<Named>,
    grpc_routes: Vec<Named>,
    tcp_routes: Vec<Named>,
    tls_routes: Vec<Named>,
    http_route_selector: Option<LabelSelector>,
    grpc_route_selector: Option<LabelSelector>,
    tcp_route_selector: Option<LabelSelector>,
    tls_route_selector: Option<LabelSelector>,
    disable_in_progress_label: bool,
    in_progress_label_key: String,
    in_progress_label_value: String,
    /// Where earlier versions of the plugin kept their state.
    #[serde(rename = "configMap")]
    _config_map: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Named {
    name: String,
    use_header_routes: bool,
}

impl RolloutTrafficRouting {
    /// An error's path is relative to `trafficRouting`.
    pub fn gateway(&self) -> Option<Result<Settings, FieldError>> {
        self.plugins.get(PLUGIN).map(|settings| decode::from_json_strict(FIELD, &settings.to_string()))
    }
}

impl Settings {
    /// Each route's kind and name, and whether it gets header routes.
    pub fn named(&self) -> impl Iterator<Item = (Kind, &str, bool)> {
        let kinds = [
            (Kind::HttpRoute, &self.http_route, &self.http_routes, true),
            (Kind::GrpcRoute, &self.grpc_route, &self.grpc_routes, true),
            (Kind::TcpRoute, &self.tcp_route, &self.tcp_routes, false),
            (Kind::TlsRoute, &self.tls_route, &self.tls_routes, false),
        ];
        kinds.into_iter().flat_map(|(kind, one, many, has_headers)| {
            let many =
                many.iter().map(move |route| (kind, route.name.as_str(), has_headers && route.use_header_routes));
            (!one.is_empty()).then_some((kind, one.as_str(), has_headers)).into_iter().chain(many)
        })
    }

    pub fn selectors(&self) -> impl Iterator<Item = (Kind, &LabelSelector)> {
        let selectors = [
            (Kind::HttpRoute, &self.http_route_selector),
            (Kind::GrpcRoute, &self.grpc_route_selector),
            (Kind::TcpRoute, &self.tcp_route_selector),
            (Kind::TlsRoute, &self.tls_route_selector),
        ];
        selectors.into_iter().filter_map(|(kind, selector)| Some((kind, selector.as_ref()?)))
    }

    /// The label that a route has while its canary gets traffic, so that a GitOps tool can leave it alone.
    pub fn in_progress_label(&self) -> Option<(&str, &str)> {
        let [key, value] = [&self.in_progress_label_key, &self.in_progress_label_value]
            .map(|text| Some(text.as_str()).filter(|text| !text.is_empty()));
        let label = (key.unwrap_or("rollouts.argoproj.io/gatewayapi-canary"), value.unwrap_or("in-progress"));
        (!self.disable_in_progress_label).then_some(label)
    }
}
