//! The fields of a pod template, apart from its containers and volumes.

use super::*;

pub const POD_TEMPLATE_SPEC: &[Field] =
    &[field("metadata", Object(OBJECT_META)).role(Role::PodMetadata), field("spec", Object(POD_SPEC))];

pub const OBJECT_META: &[Field] = &[
    field("name", Text),
    field("generateName", Text),
    field("namespace", Text),
    field("selfLink", Text),
    field("uid", Text),
    field("resourceVersion", Text),
    field("generation", Int64),
    field("creationTimestamp", Text),
    field("deletionTimestamp", Text),
    pointer("deletionGracePeriodSeconds", Int64),
    field("labels", Map(&Text)),
    field("annotations", Map(&Text)),
    field("ownerReferences", List(&Object(OWNER_REFERENCE))),
    field("finalizers", List(&Text)),
];

pub const OWNER_REFERENCE: &[Field] = &[
    field("apiVersion", Text).always_written(),
    field("kind", Text).always_written(),
    field("name", Text).always_written(),
    field("uid", Text).always_written(),
    pointer("controller", Bool),
    pointer("blockOwnerDeletion", Bool),
];

pub const POD_SPEC: &[Field] = &[
    field("volumes", List(&Object(VOLUME))),
    field("initContainers", List(&Object(CONTAINER))).merge(Keys(&["name"])),
    field("containers", List(&Object(CONTAINER))).mandatory().merge(Keys(&["name"])),
    field("ephemeralContainers", List(&Object(EPHEMERAL_CONTAINER))).merge(Keys(&["name"])),
    field("restartPolicy", Text).default(Literal::Text("Always")),
    pointer("terminationGracePeriodSeconds", Int64).default(Literal::Int(30)),
    pointer("activeDeadlineSeconds", Int64),
    field("dnsPolicy", Text).default(Literal::Text("ClusterFirst")),
    field("nodeSelector", Map(&Text)).merge(Atomic),
    field("serviceAccountName", Text).role(Role::Account),
    field("serviceAccount", Text).role(Role::AccountAlias),
    pointer("automountServiceAccountToken", Bool),
    field("nodeName", Text),
    field("hostNetwork", Bool),
    field("hostPID", Bool),
    field("hostIPC", Bool),
    pointer("shareProcessNamespace", Bool),
    pointer("securityContext", Object(POD_SECURITY_CONTEXT)).default(Literal::Empty),
    field("imagePullSecrets", List(&Object(LOCAL_OBJECT_REFERENCE))).merge(Keys(&["name"])).atomic_items(),
    field("hostname", Text),
    field("subdomain", Text),
    pointer("affinity", Object(AFFINITY)),
    field("schedulerName", Text).default(Literal::Text("default-scheduler")),
    field("tolerations", List(&Object(TOLERATION))).merge(Atomic),
    field("hostAliases", List(&Object(HOST_ALIAS))).merge(Keys(&["ip"])),
    field("priorityClassName", Text),
    pointer("priority", Int32),
    pointer("dnsConfig", Object(POD_DNS_CONFIG)),
    field("readinessGates", List(&Object(POD_READINESS_GATE))).merge(Atomic),
    pointer("runtimeClassName", Text),
    pointer("enableServiceLinks", Bool),
    pointer("preemptionPolicy", Text),
    field("overhead", Map(&Quantity)),
    field("topologySpreadConstraints", List(&Object(TOPOLOGY_SPREAD_CONSTRAINT)))
        .merge(Keys(&["topologyKey", "whenUnsatisfiable"])),
    pointer("setHostnameAsFQDN", Bool),
    pointer("os", Object(POD_OS)),
    pointer("hostUsers", Bool),
    field("schedulingGates", List(&Object(POD_SCHEDULING_GATE))).merge(Keys(&["name"])),
    field("resourceClaims", List(&Object(POD_RESOURCE_CLAIM))).merge(Keys(&["name"])),
    pointer("resources", Object(RESOURCE_REQUIREMENTS)),
    pointer("hostnameOverride", Text),
];

pub const POD_SECURITY_CONTEXT: &[Field] = &[
    pointer("seLinuxOptions", Object(SE_LINUX_OPTIONS)),
    pointer("windowsOptions", Object(WINDOWS_SECURITY_CONTEXT_OPTIONS)),
    pointer("runAsUser", Int64),
    pointer("runAsGroup", Int64),
    pointer("runAsNonRoot", Bool),
    field("supplementalGroups", List(&Int64)).merge(Atomic),
    pointer("supplementalGroupsPolicy", Text),
    pointer("fsGroup", Int64),
    field("sysctls", List(&Object(SYSCTL))).merge(Atomic),
    pointer("fsGroupChangePolicy", Text),
    pointer("seccompProfile", Object(SECCOMP_PROFILE)),
    pointer("appArmorProfile", Object(APP_ARMOR_PROFILE)),
    pointer("seLinuxChangePolicy", Text),
];

pub const SYSCTL: &[Field] = &[field("name", Text).mandatory(), field("value", Text).mandatory()];

pub const LOCAL_OBJECT_REFERENCE: &[Field] = &[field("name", Text).schema_default(Literal::Text(""))];

pub const AFFINITY: &[Field] = &[
    pointer("nodeAffinity", Object(NODE_AFFINITY)),
    pointer("podAffinity", Object(POD_AFFINITY)),
    pointer("podAntiAffinity", Object(POD_ANTI_AFFINITY)),
];

pub const NODE_AFFINITY: &[Field] = &[
    pointer("requiredDuringSchedulingIgnoredDuringExecution", Object(NODE_SELECTOR)).merge(Atomic),
    field("preferredDuringSchedulingIgnoredDuringExecution", List(&Object(PREFERRED_SCHEDULING_TERM))).merge(Atomic),
];

pub const NODE_SELECTOR: &[Field] =
    &[field("nodeSelectorTerms", List(&Object(NODE_SELECTOR_TERM))).mandatory().merge(Atomic).atomic_items()];

pub const NODE_SELECTOR_TERM: &[Field] = &[
    field("matchExpressions", List(&Object(NODE_SELECTOR_REQUIREMENT))).merge(Atomic),
    field("matchFields", List(&Object(NODE_SELECTOR_REQUIREMENT))).merge(Atomic),
];

pub const NODE_SELECTOR_REQUIREMENT: &[Field] =
    &[field("key", Text).mandatory(), field("operator", Text).mandatory(), field("values", List(&Text)).merge(Atomic)];

pub const PREFERRED_SCHEDULING_TERM: &[Field] =
    &[field("weight", Int32).mandatory(), field("preference", Object(NODE_SELECTOR_TERM)).mandatory().merge(Atomic)];

pub const POD_AFFINITY: &[Field] = &[
    field("requiredDuringSchedulingIgnoredDuringExecution", List(&Object(POD_AFFINITY_TERM))).merge(Atomic),
    field("preferredDuringSchedulingIgnoredDuringExecution", List(&Object(WEIGHTED_POD_AFFINITY_TERM))).merge(Atomic),
];

pub const POD_AFFINITY_TERM: &[Field] = &[
    pointer("labelSelector", Object(LABEL_SELECTOR)).merge(Atomic),
    field("namespaces", List(&Text)).merge(Atomic),
    field("topologyKey", Text).mandatory(),
    pointer("namespaceSelector", Object(LABEL_SELECTOR)).merge(Atomic),
    field("matchLabelKeys", List(&Text)).merge(Atomic),
    field("mismatchLabelKeys", List(&Text)).merge(Atomic),
];

pub const LABEL_SELECTOR: &[Field] = &[
    field("matchLabels", Map(&Text)),
    field("matchExpressions", List(&Object(LABEL_SELECTOR_REQUIREMENT))).merge(Atomic),
];

pub const LABEL_SELECTOR_REQUIREMENT: &[Field] =
    &[field("key", Text).mandatory(), field("operator", Text).mandatory(), field("values", List(&Text)).merge(Atomic)];

pub const WEIGHTED_POD_AFFINITY_TERM: &[Field] =
    &[field("weight", Int32).mandatory(), field("podAffinityTerm", Object(POD_AFFINITY_TERM)).mandatory()];

pub const POD_ANTI_AFFINITY: &[Field] = &[
    field("requiredDuringSchedulingIgnoredDuringExecution", List(&Object(POD_AFFINITY_TERM))).merge(Atomic),
    field("preferredDuringSchedulingIgnoredDuringExecution", List(&Object(WEIGHTED_POD_AFFINITY_TERM))).merge(Atomic),
];

pub const TOLERATION: &[Field] = &[
    field("key", Text),
    field("operator", Text),
    field("value", Text),
    field("effect", Text),
    pointer("tolerationSeconds", Int64),
];

pub const HOST_ALIAS: &[Field] = &[field("ip", Text).mandatory(), field("hostnames", List(&Text)).merge(Atomic)];

pub const POD_DNS_CONFIG: &[Field] = &[
    field("nameservers", List(&Text)).merge(Atomic),
    field("searches", List(&Text)).merge(Atomic),
    field("options", List(&Object(POD_DNS_CONFIG_OPTION))).merge(Atomic),
];

pub const POD_DNS_CONFIG_OPTION: &[Field] = &[field("name", Text), pointer("value", Text)];

pub const POD_READINESS_GATE: &[Field] = &[field("conditionType", Text).mandatory()];

pub const TOPOLOGY_SPREAD_CONSTRAINT: &[Field] = &[
    field("maxSkew", Int32).mandatory(),
    field("topologyKey", Text).mandatory(),
    field("whenUnsatisfiable", Text).mandatory(),
    pointer("labelSelector", Object(LABEL_SELECTOR)).merge(Atomic),
    pointer("minDomains", Int32),
    pointer("nodeAffinityPolicy", Text),
    pointer("nodeTaintsPolicy", Text),
    field("matchLabelKeys", List(&Text)).merge(Atomic),
];

pub const POD_OS: &[Field] = &[field("name", Text).mandatory()];

pub const POD_SCHEDULING_GATE: &[Field] = &[field("name", Text).mandatory()];

pub const POD_RESOURCE_CLAIM: &[Field] =
    &[field("name", Text).mandatory(), pointer("resourceClaimName", Text), pointer("resourceClaimTemplateName", Text)];
