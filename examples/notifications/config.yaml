# Settings for notifications. Apply them in the controller's namespace, and subscribe a Rollout:
#   kubectl annotate rollout web notifications.argoproj.io/subscribe.slack=releases
#   kubectl annotate rollout web notifications.argoproj.io/subscribe.on-degraded.email=team@example.com
apiVersion: v1
kind: ConfigMap
metadata:
  name: argo-rollouts-notification-configmap
data:
  service.slack: |
    token: $slack-token
  service.email: |
    host: $smtp-host
    port: $smtp-port
    username: serin
    password: $smtp-password
    from: Serin <serin@example.com>
  service.webhook.audit: |
    url: $audit-url
    headers:
      - {name: Content-Type, value: application/json}
  service.alertmanager: |
    targets: [$alertmanager]

  # For a subscription that names no trigger.
  defaultTriggers: |
    [on-rollout-updated, on-rollout-completed, on-degraded]

  # These have no `when`, so the Events that they are named after fire them.
  trigger.on-rollout-updated: |
    - send: [started, audit]
  trigger.on-rollout-completed: |
    - send: [completed, audit]
  # This one follows the Rollout's state.
  trigger.on-degraded: |
    - when: rollout.status.phase == 'Degraded'
      oncePer: rollout.metadata.annotations['rollout.argoproj.io/revision']
      send: [degraded, audit]

  template.started: |
    message: >-
      {{ .rollout.metadata.name }} is updating to
      {{ (first .rollout.spec.template.spec.containers).image }}
    email:
      subject: "{{ .rollout.metadata.name }} is updating"
    slack:
      groupingKey: '{{ .rollout.metadata.uid }} {{ index .rollout.metadata.annotations "rollout.argoproj.io/revision" }}'
  template.completed: |
    message: "{{ .rollout.metadata.name }} has been promoted"
    email:
      subject: "{{ .rollout.metadata.name }} has been promoted"
    slack:
      groupingKey: '{{ .rollout.metadata.uid }} {{ index .rollout.metadata.annotations "rollout.argoproj.io/revision" }}'
  template.degraded: |
    message: |
      {{ .rollout.metadata.name }} is degraded. {{ .rollout.status.message }}
      {{- range .analysisRuns }}{{ range .status.metricResults }}
      {{ .name }}: {{ .phase }}{{ with last .measurements }}{{ with .value }}, last at {{ . }}{{ end }}{{ end }}
      {{- end }}{{ end }}
    email:
      subject: "{{ .rollout.metadata.name }} is degraded"
    alertmanager:
      labels:
        alertname: RolloutDegraded
        namespace: "{{ .rollout.metadata.namespace }}"
        rollout: "{{ .rollout.metadata.name }}"
      annotations:
        description: "{{ .rollout.status.message }}"
  # toJson keeps a quote in a message from breaking the body.
  template.audit: |
    webhook:
      audit:
        method: POST
        body: |
          {{ dict "rollout" .rollout.metadata.name "status" .rollout.status | toJson }}
---
# On a real cluster, create it outside version control.
apiVersion: v1
kind: Secret
metadata:
  name: argo-rollouts-notification-secret
stringData:
  slack-token: replace-me
  smtp-host: smtp.example.com
  smtp-port: "587"
  smtp-password: replace-me
  audit-url: https://audit.example.com/rollouts
  alertmanager: alertmanager.monitoring:9093
