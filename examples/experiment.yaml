# Before any pod is replaced, one fresh pod of each version runs, and their error rates are compared.
#
#   serin set image feed feed=feed:v2            # is promoted
#   serin set image feed feed=feed:v3-errors30   # is aborted
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: extra-errors
  annotations:
    serin.dev/no-data: wait # For the first requests. Argo Rollouts ignores this.
spec:
  args:
    - name: old
    - name: new
    - name: namespace
  metrics:
    - name: extra-errors
      initialDelay: 3s # On a real cluster: two scrapes or more, such as 1m.
      interval: 2s # On a real cluster: one scrape or more, such as 30s.
      count: 2
      successCondition: result[0] < 0.01
      provider:
        prometheus:
          # On a real cluster: your metric and labels.
          query: |
            sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.new}}", code=~"5.."}[1m]))
            / (sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.new}}"}[1m])) > 0)
            -
            sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.old}}", code=~"5.."}[1m]))
            / (sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.old}}"}[1m])) > 0)
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: feed
spec:
  replicas: 3
  selector:
    matchLabels:
      app: feed
  template:
    metadata:
      labels:
        app: feed
    spec:
      containers:
        - name: feed
          image: feed:v1 # On a real cluster: your image.
  strategy:
    canary:
      steps:
        - experiment:
            templates:
              # The label gives each a hash of its own, apart from the Rollout's pods.
              - {name: baseline, specRef: stable, metadata: {labels: {role: baseline}}}
              - {name: trial, specRef: canary, metadata: {labels: {role: trial}}}
            analyses:
              - name: compare
                templateName: extra-errors
                requiredForCompletion: true
                args:
                  - {name: old, value: "{{templates.baseline.podTemplateHash}}"}
                  - {name: new, value: "{{templates.trial.podTemplateHash}}"}
                  - {name: namespace, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
