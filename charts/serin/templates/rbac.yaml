{{- $name := include "serin.fullname" . }}
{{- /* Only these two names: a watch asks for its object by name. */}}
{{- define "serin.notificationRules" }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argo-rollouts-notification-configmap]
    verbs: [list, watch]
  {{- if or .Values.rbac.readSecrets (.Values.notifications).config (.Values.notifications).selfService }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [argo-rollouts-notification-secret]
    verbs: [list, watch]
  {{- end }}
{{- end }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "serin.serviceAccount" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "serin.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
{{- end }}
{{- if .Values.rbac.create }}
{{- if and .Values.namespaced (ne (.Values.controller.providerSecretsNamespace | default .Release.Namespace) .Release.Namespace) }}
  {{- fail "controller.providerSecretsNamespace: a namespaced release has no right to read Secrets there; leave it empty, or set rbac.create=false and grant the rights yourself" }}
{{- end }}
{{- $kind := ternary "Role" "ClusterRole" .Values.namespaced }}
{{- /* Two releases of one name must not share a cluster-wide object. */}}
{{- $role := ternary $name (printf "%s-%s" $name .Release.Namespace) .Values.namespaced }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $role }}
  {{- if .Values.namespaced }}
  namespace: {{ .Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "serin.labels" . | nindent 4 }}
rules:
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get, list, watch, patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts/status]
    verbs: [patch]
  # For clusters that enforce owner-reference permissions: children block their owner's deletion.
  - apiGroups: [argoproj.io]
    resources: [rollouts/finalizers, experiments/finalizers, analysisruns/finalizers]
    verbs: [update]
  - apiGroups: [argoproj.io]
    resources: [analysisruns, experiments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [argoproj.io]
    resources: [analysistemplates{{ if not .Values.namespaced }}, clusteranalysistemplates{{ end }}]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The pod health check lists an update's pods, as do restarts and Jobs.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  {{- if .Values.rbac.updatePods }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [update]
  {{- end }}
  {{- if .Values.rbac.evictPods }}
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- end }}
  {{- if .Values.rbac.runJobs }}
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  {{- end }}
  {{- if .Values.rbac.useWorkloads }}
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get, list, watch]
  {{- end }}
  {{- if .Values.rbac.readSecrets }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  {{- end }}
  {{- if (.Values.notifications).selfService }}
  {{- include "serin.notificationRules" . }}
  {{- end }}
  {{- if (.Values.scaling).enabled }}
  - apiGroups: [keda.sh]
    resources: [scaledobjects, scaledjobs, triggerauthentications{{ if not .Values.namespaced }}, clustertriggerauthentications{{ end }}]
    verbs: [get, list, watch, patch]
  - apiGroups: [keda.sh]
    resources: [scaledobjects/status, scaledjobs/status, triggerauthentications/status]
    verbs: [patch]
  - apiGroups: [keda.sh]
    resources: [scaledjobs/finalizers]
    verbs: [update]
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get, patch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch]
  # To find rivals, and to replace KEDA's when asked.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  # A drain is annotations on the pod, which is removed once it is released.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [configmaps, endpoints]
    verbs: [get]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  {{- end }}
  {{- if (.Values.jobset).enabled }}
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets/status]
    verbs: [patch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets/finalizers]
    verbs: [update]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  # A Job loses its start time before it is resumed.
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, create]
  {{- end }}
  {{- if .Values.controller.awsVerifyTargetGroup }}
  - apiGroups: [""]
    resources: [endpoints]
    verbs: [get]
  - apiGroups: [elbv2.k8s.aws]
    resources: [targetgroupbindings]
    verbs: [list]
  {{- end }}
  {{- range $router := .Values.rbac.routers }}
  {{- with index (dict
    "gatewayAPI" (list "gateway.networking.k8s.io" "httproutes, grpcroutes, tcproutes, tlsroutes" "patch")
    "istio" (list "networking.istio.io" "virtualservices, destinationrules" "patch")
    "nginx" (list "networking.k8s.io" "ingresses" "create, patch, delete")
    "alb" (list "networking.k8s.io" "ingresses" "patch")
    "traefik" (list "traefik.io, traefik.containo.us" "traefikservices" "update")
    "smi" (list "split.smi-spec.io" "trafficsplits" "create, patch, delete")
    "apisix" (list "apisix.apache.org" "apisixroutes" "create, update, delete")
  ) $router }}
  - apiGroups: [{{ index . 0 }}]
    resources: [{{ index . 1 }}]
    verbs: [get, list, watch, {{ index . 2 }}]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $role }}
  {{- if .Values.namespaced }}
  namespace: {{ .Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "serin.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "serin.serviceAccount" . }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-notifications
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "serin.labels" . | nindent 4 }}
rules:
  {{- include "serin.notificationRules" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-notifications
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "serin.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-notifications}
subjects:
  - {kind: ServiceAccount, name: {{ include "serin.serviceAccount" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- if .Values.leaderElection.enabled }}
{{- $isSharded := false }}
{{- $namesAreKnown := true }}
{{- $names := ternary (list "argo-rollouts-controller-lock") (list) .Values.leaderElection.unsuffixed }}
{{- range include "serin.instances" . | fromJsonArray }}
{{- $names = list "argo-rollouts-controller-lock" .id | compact | join "-" | append $names }}
{{- $namesAreKnown = and $namesAreKnown (regexMatch "^[-a-z0-9]*$" .id) }}
{{- $isSharded = or $isSharded (gt (int .shards) 0) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-leases
  namespace: {{ include "serin.leaseNamespace" . | quote }}
  labels: {{- include "serin.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    {{- if and $namesAreKnown (not $isSharded) }}
    resourceNames: {{ uniq $names | toJson }}
    {{- end }}
    verbs: [get, update{{ if $isSharded }}, list, delete{{ end }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-leases
  namespace: {{ include "serin.leaseNamespace" . | quote }}
  labels: {{- include "serin.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-leases}
subjects:
  - {kind: ServiceAccount, name: {{ include "serin.serviceAccount" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- end }}
