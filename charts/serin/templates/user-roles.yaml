{{- /* Kubernetes adds the rules of roles with these labels to its own view, edit and admin. */ -}}
{{- if and .Values.rbac.create .Values.rbac.extendUserRoles (not .Values.namespaced) }}
{{- $name := printf "%s-%s" (include "serin.fullname" .) .Release.Namespace }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels:
    {{- include "serin.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [argoproj.io]
    resources: [rollouts, rollouts/scale, experiments, analysisruns, analysistemplates, clusteranalysistemplates]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit
  labels:
    {{- include "serin.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  # Orders such as abort and promote are written to status.
  - apiGroups: [argoproj.io]
    resources: [rollouts, rollouts/scale, rollouts/status, experiments, analysisruns, analysistemplates]
    verbs: [get, create, update, patch, delete, deletecollection]
{{- end }}
