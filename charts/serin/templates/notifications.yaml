{{- with (.Values.notifications).config }}
apiVersion: v1
kind: ConfigMap
metadata:
  # Argo Rollouts' name, so a namespace has one for all releases.
  name: argo-rollouts-notification-configmap
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "serin.labels" $ | nindent 4 }}
data: {{- toYaml . | nindent 2 }}
{{- end }}
