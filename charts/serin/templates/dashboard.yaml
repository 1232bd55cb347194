{{- if (.Values.dashboard).enabled }}
{{- $dashboard := .Values.dashboard }}
{{- $name := printf "%s-dashboard" (include "serin.fullname" .) }}
{{- range include "serin.instances" . | fromJsonArray }}
  {{- if eq .name $name }}
    {{- fail (printf "dashboard.enabled: the instance %q has the dashboard's name; give it another id" .id) }}
  {{- end }}
{{- end }}
{{- /* With a name of its own, no selector of the controller's finds it. */}}
{{- $selector := set (include "serin.releaseLabels" . | fromYaml) "app.kubernetes.io/name" "serin-dashboard" }}
{{- $labels := merge (dict) $selector (include "serin.labels" . | fromYaml) }}
# Nothing is bound to this account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: http, port: 3100, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  replicas: {{ int $dashboard.replicas }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (dict) $selector $dashboard.podLabels | toYaml | nindent 8 }}
      {{- with $dashboard.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: dashboard
          image: {{ include "serin.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - dashboard
            - --visitor-tokens
            - --address=0.0.0.0
            - --root-path={{ $dashboard.rootPath }}
            - --max-visitors={{ int $dashboard.maxVisitors }}
            - --logformat={{ .Values.controller.logFormat }}
            {{- range $dashboard.hosts }}
            - --allow-host={{ . }}
            {{- end }}
            {{- if .Values.namespaced }}
            - --namespace={{ .Release.Namespace }}
            {{- end }}
          ports:
            - {name: http, containerPort: 3100}
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          resources: {{- toYaml $dashboard.resources | nindent 12 }}
          volumeMounts:
            - {name: cluster, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        # What Kubernetes usually mounts there, less the token.
        - name: cluster
          projected:
            sources:
              - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
              - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
{{- end }}
