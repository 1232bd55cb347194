{{- define "serin.fullname" -}}
{{- $own := ternary .Release.Name (printf "%s-serin" .Release.Name) (contains "serin" .Release.Name) -}}
{{- .Values.fullnameOverride | default $own | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{- define "serin.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "serin.fullname" .) -}}
{{- end }}

{{- define "serin.image" -}}
{{- $image := .Values.image -}}
{{- $image.repository }}{{ if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end -}}
{{- end }}

{{- define "serin.leaseNamespace" -}}
{{- .Values.leaderElection.namespace | default .Release.Namespace -}}
{{- end }}

{{- define "serin.releaseLabels" -}}
app.kubernetes.io/name: serin
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "serin.labels" -}}
{{ include "serin.releaseLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Stops if a Lease of this name is being renewed in another namespace. `helm template` sees none. */}}
{{- define "serin.refuseRivals" -}}
{{- range (lookup "coordination.k8s.io/v1" "Lease" "" "").items -}}
  {{- if and (eq .metadata.name $.lease) (ne .metadata.namespace $.namespace) .spec.holderIdentity .spec.renewTime -}}
    {{- $age := sub (now | unixEpoch) (toDate "2006-01-02T15:04:05Z07:00" .spec.renewTime | unixEpoch) -}}
    {{- if le $age (int64 .spec.leaseDurationSeconds) -}}
      {{- fail (printf "leaderElection.namespace: another controller holds the Lease %s in %s, so it and this one would both write; name that namespace here, or set leaderElection.refuseRivals=false if it serves other objects" $.lease .metadata.namespace) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/*
Each instance with its defaults filled in, its objects' name and its pods' selector, as a JSON array. Values that
would run two writers, or none, stop here.
*/}}
{{- define "serin.instances" -}}
{{- $election := .Values.leaderElection -}}
{{- if and $election.unsuffixed (gt (len .Values.instances) 1) -}}
  {{- fail "leaderElection.unsuffixed: only one instance can hold that Lease; turn it off, or list one instance" -}}
{{- end -}}
{{- $instances := list -}}
{{- $ids := dict -}}
{{- range $index, $given := .Values.instances -}}
  {{- $instance := pick $.Values "replicas" "shards" "resources" "extraArgs" -}}
  {{- range $key, $value := $given }}{{ $_ := set $instance $key $value }}{{ end -}}
  {{- if hasKey $ids .id -}}
    {{- fail (printf "instances[%d].id: %q is listed twice; give each instance its own id" $index .id) -}}
  {{- end -}}
  {{- $_ := set $ids .id true -}}
  {{- if and (not $election.enabled) (or (gt (int $instance.replicas) 1) (gt (int $instance.shards) 0)) -}}
    {{- fail "leaderElection.enabled: without Leases every replica would write; turn it on, or set replicas to 1 and shards to 0" -}}
  {{- end -}}
  {{- $suffix := .id -}}
  {{- if not (regexMatch "^[-a-z0-9]{0,22}$" .id) -}}
    {{- $stem := regexReplaceAll "[^a-z0-9]" (lower .id) "-" | trunc 15 -}}
    {{- $suffix = printf "%s-%s" $stem (sha256sum .id | trunc 6) -}}
  {{- end -}}
  {{- $name := list (include "serin.fullname" $) $suffix | compact | join "-" -}}
  {{- $_ := set $instance "name" $name -}}
  {{- $_ := set $instance "selector" (set (include "serin.releaseLabels" $ | fromYaml) "serin.dev/controller" $name) -}}
  {{- $instances = append $instances $instance -}}
{{- end -}}
{{- toJson $instances -}}
{{- end }}
