//! The fields of a container.

use super::*;

pub const CONTAINER: &[Field] = &[
    field("name", Text).mandatory(),
    field("image", Text).role(Role::Image),
    field("command", List(&Text)).merge(Atomic),
    field("args", List(&Text)).merge(Atomic),
    field("workingDir", Text),
    field("ports", List(&Object(CONTAINER_PORT))).merge(Keys(&["containerPort", "protocol"])),
    field("envFrom", List(&Object(ENV_FROM_SOURCE))).merge(Atomic),
    field("env", List(&Object(ENV_VAR))).merge(Keys(&["name"])),
    field("resources", Object(RESOURCE_REQUIREMENTS)),
    field("resizePolicy", List(&Object(CONTAINER_RESIZE_POLICY))).merge(Atomic),
    pointer("restartPolicy", Text),
    field("restartPolicyRules", List(&Object(CONTAINER_RESTART_RULE))).merge(Atomic),
    field("volumeMounts", List(&Object(VOLUME_MOUNT))).merge(Keys(&["mountPath"])),
    field("volumeDevices", List(&Object(VOLUME_DEVICE))).merge(Keys(&["devicePath"])),
    pointer("livenessProbe", Object(PROBE)),
    pointer("readinessProbe", Object(PROBE)),
    pointer("startupProbe", Object(PROBE)),
    pointer("lifecycle", Object(LIFECYCLE)),
    field("terminationMessagePath", Text).default(Literal::Text("/dev/termination-log")),
    field("terminationMessagePolicy", Text).default(Literal::Text("File")),
    field("imagePullPolicy", Text).role(Role::PullPolicy),
    pointer("securityContext", Object(SECURITY_CONTEXT)),
    field("stdin", Bool),
    field("stdinOnce", Bool),
    field("tty", Bool),
];

pub const CONTAINER_PORT: &[Field] = &[
    field("name", Text),
    field("hostPort", Int32),
    field("containerPort", Int32).mandatory(),
    field("protocol", Text).schema_default(Literal::Text("TCP")),
    field("hostIP", Text),
];

pub const ENV_FROM_SOURCE: &[Field] = &[
    field("prefix", Text),
    pointer("configMapRef", Object(CONFIG_MAP_ENV_SOURCE)).merge(Atomic),
    pointer("secretRef", Object(SECRET_ENV_SOURCE)).merge(Atomic),
];

pub const CONFIG_MAP_ENV_SOURCE: &[Field] =
    &[field("name", Text).schema_default(Literal::Text("")), pointer("optional", Bool)];

pub const SECRET_ENV_SOURCE: &[Field] =
    &[field("name", Text).schema_default(Literal::Text("")), pointer("optional", Bool)];

pub const ENV_VAR: &[Field] =
    &[field("name", Text).mandatory(), field("value", Text), pointer("valueFrom", Object(ENV_VAR_SOURCE))];

pub const ENV_VAR_SOURCE: &[Field] = &[
    pointer("fieldRef", Object(OBJECT_FIELD_SELECTOR)).merge(Atomic),
    pointer("resourceFieldRef", Object(RESOURCE_FIELD_SELECTOR)).merge(Atomic),
    pointer("configMapKeyRef", Object(CONFIG_MAP_KEY_SELECTOR)).merge(Atomic),
    pointer("secretKeyRef", Object(SECRET_KEY_SELECTOR)).merge(Atomic),
    pointer("fileKeyRef", Object(FILE_KEY_SELECTOR)).merge(Atomic),
];

pub const OBJECT_FIELD_SELECTOR: &[Field] =
    &[field("apiVersion", Text).default(Literal::Text("v1")), field("fieldPath", Text).mandatory()];

pub const RESOURCE_FIELD_SELECTOR: &[Field] =
    &[field("containerName", Text), field("resource", Text).mandatory(), field("divisor", Quantity)];

pub const CONFIG_MAP_KEY_SELECTOR: &[Field] =
    &[field("name", Text).schema_default(Literal::Text("")), field("key", Text).mandatory(), pointer("optional", Bool)];

pub const SECRET_KEY_SELECTOR: &[Field] =
    &[field("name", Text).schema_default(Literal::Text("")), field("key", Text).mandatory(), pointer("optional", Bool)];

pub const FILE_KEY_SELECTOR: &[Field] = &[
    field("volumeName", Text).mandatory(),
    field("path", Text).mandatory(),
    field("key", Text).mandatory(),
    pointer("optional", Bool).schema_default(Literal::Bool(false)),
];

pub const RESOURCE_REQUIREMENTS: &[Field] = &[
    field("limits", Map(&Quantity)),
    field("requests", Map(&Quantity)),
    field("claims", List(&Object(RESOURCE_CLAIM))).merge(Keys(&["name"])),
];

pub const RESOURCE_CLAIM: &[Field] = &[field("name", Text).mandatory(), field("request", Text)];

pub const CONTAINER_RESIZE_POLICY: &[Field] =
    &[field("resourceName", Text).mandatory(), field("restartPolicy", Text).mandatory()];

pub const CONTAINER_RESTART_RULE: &[Field] =
    &[field("action", Text).required(), pointer("exitCodes", Object(CONTAINER_RESTART_RULE_ON_EXIT_CODES))];

pub const CONTAINER_RESTART_RULE_ON_EXIT_CODES: &[Field] =
    &[field("operator", Text).required(), field("values", List(&Int32)).merge(Set)];

pub const VOLUME_MOUNT: &[Field] = &[
    field("name", Text).mandatory(),
    field("readOnly", Bool),
    pointer("recursiveReadOnly", Text),
    field("mountPath", Text).mandatory(),
    field("subPath", Text),
    pointer("mountPropagation", Text),
    field("subPathExpr", Text),
];

pub const VOLUME_DEVICE: &[Field] = &[field("name", Text).mandatory(), field("devicePath", Text).mandatory()];

pub const PROBE: &[Field] = &[
    pointer("exec", Object(EXEC_ACTION)),
    pointer("httpGet", Object(HTTP_GET_ACTION)),
    pointer("tcpSocket", Object(TCP_SOCKET_ACTION)),
    pointer("grpc", Object(GRPC_ACTION)),
    field("initialDelaySeconds", Int32),
    field("timeoutSeconds", Int32).default(Literal::Int(1)),
    field("periodSeconds", Int32).default(Literal::Int(10)),
    field("successThreshold", Int32).default(Literal::Int(1)),
    field("failureThreshold", Int32).default(Literal::Int(3)),
    pointer("terminationGracePeriodSeconds", Int64),
];

pub const EXEC_ACTION: &[Field] = &[field("command", List(&Text)).merge(Atomic)];

pub const HTTP_GET_ACTION: &[Field] = &[
    field("path", Text).default(Literal::Text("/")),
    field("port", IntOrString).mandatory(),
    field("host", Text),
    field("scheme", Text).default(Literal::Text("HTTP")),
    field("httpHeaders", List(&Object(HTTP_HEADER))).merge(Atomic),
];

pub const HTTP_HEADER: &[Field] = &[field("name", Text).mandatory(), field("value", Text).mandatory()];

pub const TCP_SOCKET_ACTION: &[Field] = &[field("port", IntOrString).mandatory(), field("host", Text)];

pub const GRPC_ACTION: &[Field] =
    &[field("port", Int32).mandatory(), pointer("service", Text).always_written().schema_default(Literal::Text(""))];

pub const LIFECYCLE: &[Field] = &[
    pointer("postStart", Object(LIFECYCLE_HANDLER)),
    pointer("preStop", Object(LIFECYCLE_HANDLER)),
    pointer("stopSignal", Text),
];

pub const LIFECYCLE_HANDLER: &[Field] = &[
    pointer("exec", Object(EXEC_ACTION)),
    pointer("httpGet", Object(HTTP_GET_ACTION)),
    pointer("tcpSocket", Object(TCP_SOCKET_ACTION)),
    pointer("sleep", Object(SLEEP_ACTION)),
];

pub const SLEEP_ACTION: &[Field] = &[field("seconds", Int64).mandatory()];

pub const SECURITY_CONTEXT: &[Field] = &[
    pointer("capabilities", Object(CAPABILITIES)),
    pointer("privileged", Bool),
    pointer("seLinuxOptions", Object(SE_LINUX_OPTIONS)),
    pointer("windowsOptions", Object(WINDOWS_SECURITY_CONTEXT_OPTIONS)),
    pointer("runAsUser", Int64),
    pointer("runAsGroup", Int64),
    pointer("runAsNonRoot", Bool),
    pointer("readOnlyRootFilesystem", Bool),
    pointer("allowPrivilegeEscalation", Bool),
    pointer("procMount", Text),
    pointer("seccompProfile", Object(SECCOMP_PROFILE)),
    pointer("appArmorProfile", Object(APP_ARMOR_PROFILE)),
];

pub const CAPABILITIES: &[Field] = &[field("add", List(&Text)).merge(Atomic), field("drop", List(&Text)).merge(Atomic)];

pub const SE_LINUX_OPTIONS: &[Field] =
    &[field("user", Text), field("role", Text), field("type", Text), field("level", Text)];

pub const WINDOWS_SECURITY_CONTEXT_OPTIONS: &[Field] = &[
    pointer("gmsaCredentialSpecName", Text),
    pointer("gmsaCredentialSpec", Text),
    pointer("runAsUserName", Text),
    pointer("hostProcess", Bool),
];

pub const SECCOMP_PROFILE: &[Field] = &[field("type", Text).mandatory(), pointer("localhostProfile", Text)];

pub const APP_ARMOR_PROFILE: &[Field] = &[field("type", Text).mandatory(), pointer("localhostProfile", Text)];

pub const EPHEMERAL_CONTAINER: &[Field] =
    &followed_by::<{ CONTAINER.len() + 1 }>(CONTAINER, field("targetContainerName", Text));
