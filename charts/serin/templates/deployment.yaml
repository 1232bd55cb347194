{{- $values := .Values }}
{{- $election := .Values.leaderElection }}
{{- range include "serin.instances" . | fromJsonArray }}
{{- $selector := .selector }}
{{- $leases := ternary (include "serin.leaseNamespace" $) "" $election.enabled }}
{{- $running := lookup "apps/v1" "Deployment" $.Release.Namespace .name }}
{{- if and $leases (dig "status" "replicas" 0 $running) (ne $leases (dig "metadata" "annotations" "serin.dev/leases" "" $running)) }}
  {{- fail (printf "leaderElection: the running pods of %s do not hold their Lease in %s, so they and the new ones would both write; scale that Deployment to 0 first" .name $leases) }}
{{- end }}
{{- $isShadow := has "--shadow" .extraArgs }}
{{- if and $leases .replicas (not (dig "status" "replicas" 0 $running)) (not $values.namespaced) (not $isShadow) (dig "refuseRivals" true $election) }}
  {{- include "serin.refuseRivals" (dict "lease" (list "argo-rollouts-controller-lock" .id | compact | join "-") "namespace" $leases) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "serin.labels" $ | nindent 4 }}
  annotations:
    serin.dev/leases: {{ quote $leases }}
spec:
  replicas: {{ int .replicas }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  strategy:
    {{- if $election.enabled }}
    type: RollingUpdate
    # An old pod goes only once a new one has listed its objects.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- else }}
    type: Recreate
    {{- end }}
  template:
    metadata:
      labels: {{- merge (dict) $selector $values.podLabels | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "serin.serviceAccount" $ }}
      # Up to 20 s to hand over, 5 s for passes and Events, and 3 s to release.
      terminationGracePeriodSeconds: 30
      securityContext: {{- toYaml $values.podSecurityContext | nindent 8 }}
      containers:
        - name: controller
          image: {{ include "serin.image" $ | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            - controller
            - --qps={{ $values.controller.qps }}
            - --burst={{ int $values.controller.burst }}
            - --loglevel={{ $values.controller.logLevel }}
            - --logformat={{ $values.controller.logFormat }}
            {{- if $values.controller.awsVerifyTargetGroup }}
            - --aws-verify-target-group
            {{- end }}
            {{- with $values.controller.prometheusAddress }}
            - {{ printf "--prometheus-address=%s" . | quote }}
            {{- end }}
            {{- with $values.controller.noData }}
            - --no-data={{ . }}
            {{- end }}
            {{- with $values.controller.noDataPatience }}
            - --no-data-patience={{ . }}
            {{- end }}
            {{- range $values.controller.allowedDestinations }}
            - {{ printf "--allow-destination=%s" . | quote }}
            {{- end }}
            {{- if $values.controller.allowLoopback }}
            - --allow-loopback
            {{- end }}
            {{- range $values.controller.allowedAwsIdentities }}
            - {{ printf "--allow-aws-identity=%s" . | quote }}
            {{- end }}
            {{- if $values.controller.providerCredentialsSecret }}
            - --provider-credentials=/etc/serin/providers/credentials.yaml
            - --provider-credentials-secret={{ $values.controller.providerCredentialsSecret }}
            {{- end }}
            {{- with $values.controller.providerSecretsNamespace }}
            - --provider-secrets-namespace={{ . }}
            {{- end }}
            {{- if or ($values.scaling).enabled ($values.jobset).enabled }}
            - --controllers=rollouts{{ if ($values.scaling).enabled }},scaling{{ end }}{{ if ($values.jobset).enabled }},jobset{{ end }}
            {{- end }}
            {{- if ($values.scaling).enabled }}
            - --cluster-object-namespace={{ $values.scaling.clusterObjectNamespace | default $.Release.Namespace }}
            - --scaling-take-over={{ $values.scaling.takeOver }}
            - --drain-guarded={{ $values.scaling.guard }}
            {{- with $values.scaling.namespaces }}
            - --scaling-namespaces={{ join "," . }}
            {{- end }}
            {{- end }}
            {{- if ($values.notifications).selfService }}
            - --self-service-notification-enabled
            {{- end }}
            {{- with .id }}
            - --instance-id={{ . }}
            {{- end }}
            {{- if $values.controller.shareClusterTemplates }}
            - --share-cluster-templates
            {{- end }}
            {{- if $values.namespaced }}
            - --namespaced
            {{- end }}
            {{- if $election.enabled }}
            - --leader-election-namespace={{ include "serin.leaseNamespace" $ }}
            - --leader-election-lease-duration={{ $election.leaseDuration }}
            - --leader-election-renew-deadline={{ $election.renewDeadline }}
            - --leader-election-retry-period={{ $election.retryPeriod }}
            {{- if $election.unsuffixed }}
            - --leader-election-unsuffixed
            {{- end }}
            {{- else }}
            - --leader-elect=false
            {{- end }}
            {{- with int .shards }}
            - --shards={{ . }}
            {{- end }}
            {{- if not $values.metrics.perObject }}
            - --drop-object-metrics
            {{- end }}
            {{- if $values.pprof.enabled }}
            - --enable-pprof
            {{- end }}
            {{- if $values.pprof.onThrottling }}
            - --pprof-on-throttling
            {{- end }}
            {{- range .extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with $values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8090}
            - {name: health, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 5
          securityContext: {{- toYaml $values.securityContext | nindent 12 }}
          resources: {{- toYaml .resources | nindent 12 }}
          volumeMounts:
            - {name: profiles, mountPath: /tmp}
            {{- if $values.controller.providerCredentialsSecret }}
            # The whole folder, since a subPath would never see the Secret change.
            - {name: provider-credentials, mountPath: /etc/serin/providers, readOnly: true}
            {{- end }}
            {{- with $values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - {name: profiles, emptyDir: {}}
        {{- with $values.controller.providerCredentialsSecret }}
        - {name: provider-credentials, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with $values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $values.spread }}
      topologySpreadConstraints:
        {{- range . }}
        - maxSkew: 1
          topologyKey: {{ quote .topologyKey }}
          whenUnsatisfiable: {{ .whenUnsatisfiable }}
          labelSelector:
            matchLabels: {{- toYaml $selector | nindent 14 }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick $values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
{{- if and $values.podDisruptionBudget.enabled (gt (int .replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "serin.labels" $ | nindent 4 }}
spec:
  maxUnavailable: {{ $values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
{{- end }}
{{- end }}
