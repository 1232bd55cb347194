{{- $metrics := .Values.metrics }}
{{- $name := include "serin.fullname" . }}
{{- $labels := include "serin.labels" . | fromYaml }}
{{- range include "serin.instances" . | fromJsonArray }}
---
# Its name becomes the `job` label of this instance's series.
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- toYaml .selector | nindent 4 }}
  ports:
    - {name: metrics, port: 8090, targetPort: metrics}
{{- end }}
{{- if $metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) $metrics.serviceMonitor.labels $labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "serin.releaseLabels" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $metrics.serviceMonitor.interval }}
{{- end }}
{{- if $metrics.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) $metrics.alerts.labels $labels | toYaml | nindent 4 }}
spec:
  groups:
    {{- range include "serin.instances" . | fromJsonArray }}
    - name: {{ .name }}
      rules:
        {{- $series := printf "job=%q, namespace=%q" .name $.Release.Namespace }}
        {{- $.Files.Get "files/alerts.yaml" | replace "$SERIES" $series | trim | nindent 8 }}
    {{- end }}
{{- end }}
{{- if $metrics.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) $metrics.dashboard.labels $labels | toYaml | nindent 4 }}
data:
  serin.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
