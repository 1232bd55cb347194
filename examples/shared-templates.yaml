# Checks that a platform team defines once for every namespace, against a Prometheus that asks for a token.
#
#   serin set image cart cart=cart:v2-latency50    # is promoted
#   serin set image cart cart=cart:v3-latency900   # is aborted
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata:
  name: standard-checks
spec:
  templates: # Their metrics and arguments are merged into one run.
    - templateName: availability
      clusterScope: true
    - templateName: latency
      clusterScope: true
---
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata:
  name: availability
  annotations:
    serin.dev/no-data: wait # For the first requests. Argo Rollouts ignores this.
spec:
  args:
    - name: hash
    - name: namespace
    - name: token
      valueFrom:
        secretKeyRef: # Read from the Rollout's namespace, and never shown in status.
          name: prometheus
          key: token
  metrics:
    - name: availability
      initialDelay: 3s # On a real cluster: two scrapes or more, such as 1m.
      successCondition: result[0] >= 0.95
      provider:
        prometheus:
          # With no `address`, the query goes to the controller's --prometheus-address.
          headers:
            - key: Authorization
              value: Bearer {{args.token}}
          # On a real cluster: your metric and labels.
          query: |
            sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}", code!~"5.."}[1m]))
            /
            (sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}"}[1m])) > 0)
---
apiVersion: argoproj.io/v1alpha1
kind: ClusterAnalysisTemplate
metadata:
  name: latency
  annotations:
    serin.dev/no-data: wait # For the first requests. Argo Rollouts ignores this.
spec:
  args:
    - name: hash
    - name: namespace
    - name: token
      valueFrom:
        secretKeyRef:
          name: prometheus
          key: token
    - name: max-seconds
      value: "1" # A default, which a Rollout can replace.
  metrics:
    - name: p95-latency
      initialDelay: 3s
      successCondition: result[0] <= {{args.max-seconds}}
      provider:
        prometheus:
          headers:
            - key: Authorization
              value: Bearer {{args.token}}
          query: |
            histogram_quantile(0.95, sum by (le) (
              rate(http_request_duration_seconds_bucket{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}"}[1m])
            )) >= 0
---
# On a real cluster: create this outside version control. The demo's Prometheus takes any token.
apiVersion: v1
kind: Secret
metadata:
  name: prometheus
stringData:
  token: replace-me
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: cart
spec:
  replicas: 5
  selector:
    matchLabels:
      app: cart
  template:
    metadata:
      labels:
        app: cart
    spec:
      containers:
        - name: cart
          image: cart:v1-latency50 # On a real cluster: your image.
  strategy:
    canary:
      steps:
        - setWeight: 20
        - analysis:
            templates:
              - templateName: standard-checks
                clusterScope: true
            args:
              - name: hash
                valueFrom:
                  podTemplateHashValue: Latest
              - name: namespace
                valueFrom:
                  fieldRef: {fieldPath: metadata.namespace}
              - name: max-seconds
                value: "0.5"
