# One analysis watches the whole update, and can abort it at any step.
#
#   serin set image search search=search:v2            # is promoted
#   serin set image search search=search:v3-errors30   # is aborted
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: error-rate
  annotations:
    serin.dev/no-data: wait # For the first requests. Argo Rollouts ignores this.
spec:
  args:
    - name: hash
    - name: namespace
  metrics:
    - name: error-rate
      initialDelay: 3s # On a real cluster: two scrapes or more, such as 1m.
      interval: 2s # On a real cluster: such as 30s. With no `count`, it is measured until the update ends.
      failureLimit: 1
      successCondition: result[0] < 0.05
      provider:
        prometheus:
          # With no `address`, the query goes to the controller's --prometheus-address.
          # On a real cluster: your metric and labels.
          # `or vector(0)` is for a version that has had no error, and so may have no such series.
          query: |
            (sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}", code=~"5.."}[1m])) or vector(0))
            /
            (sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}"}[1m])) > 0)
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: search
spec:
  replicas: 5
  selector:
    matchLabels:
      app: search
  template:
    metadata:
      labels:
        app: search
    spec:
      containers:
        - name: search
          image: search:v1 # On a real cluster: your image.
  strategy:
    canary:
      analysis:
        startingStep: 1 # Counted from 0: once the first canary pod is available.
        templates:
          - templateName: error-rate
        args:
          - name: hash
            valueFrom:
              podTemplateHashValue: Latest
          - name: namespace
            valueFrom:
              fieldRef: {fieldPath: metadata.namespace}
      steps:
        - setWeight: 20
        - pause: {duration: 15s} # On a real cluster: minutes, such as 10m.
        - setWeight: 60
        - pause: {duration: 15s}
