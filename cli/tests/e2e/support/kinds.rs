//! Where the API server has each kind.

/// By API version. Traefik starts only if all of its own and of Gateway API's are there.
pub const ROUTER_KINDS: [(&str, &str); 8] = [
    ("elbv2.k8s.aws/v1beta1", "TargetGroupBinding"),
    ("networking.istio.io/v1alpha3", "VirtualService DestinationRule"),
    ("split.smi-spec.io/v1alpha2", "TrafficSplit"),
    ("apisix.apache.org/v2", "ApisixRoute"),
    ("gateway.networking.k8s.io/v1", "GatewayClass Gateway HTTPRoute GRPCRoute TLSRoute BackendTLSPolicy"),
    ("gateway.networking.k8s.io/v1alpha2", "TCPRoute"),
    ("gateway.networking.k8s.io/v1beta1", "ReferenceGrant"),
    (
        "traefik.io/v1alpha1",
        "TraefikService IngressRoute IngressRouteTCP IngressRouteUDP Middleware MiddlewareTCP ServersTransport \
         ServersTransportTCP TLSOption TLSStore",
    ),
];

const OTHER_KINDS: [(&str, &str); 10] = [
    ("argoproj.io/v1alpha1", "Rollout AnalysisRun AnalysisTemplate ClusterAnalysisTemplate Experiment"),
    ("keda.sh/v1alpha1", "ScaledObject ScaledJob TriggerAuthentication ClusterTriggerAuthentication"),
    ("jobset.x-k8s.io/v1alpha2", "JobSet"),
    ("apps/v1", "Deployment ReplicaSet StatefulSet"),
    ("rbac.authorization.k8s.io/v1", "Role RoleBinding ClusterRole ClusterRoleBinding"),
    ("coordination.k8s.io/v1", "Lease"),
    ("networking.k8s.io/v1", "Ingress"),
    ("batch/v1", "Job"),
    ("policy/v1", "PodDisruptionBudget"),
    ("autoscaling/v2", "HorizontalPodAutoscaler"),
];

pub fn api_version(kind: &str) -> &'static str {
    let mut all = OTHER_KINDS.iter().chain(&ROUTER_KINDS);
    all.find(|(_, kinds)| kinds.split(' ').any(|one| one == kind)).map_or("v1", |(version, _)| version)
}

pub fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix("cy") {
        Some(stem) => format!("{stem}cies"),
        None if kind == "endpoints" => kind,
        None => format!("{kind}{}", if kind.ends_with('s') { "es" } else { "s" }),
    }
}
