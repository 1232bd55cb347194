# Says what an empty or NaN result is, so that the conditions need not. Without the annotation, these
# conditions would give an error or a failure on it.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: no-data
  annotations:
    # Wait for traffic, and pause if none comes. A missing series of panics is good news.
    serin.dev/no-data: wait, panics=pass
spec:
  args:
    - name: hash
    - name: namespace
  metrics:
    - name: success-rate
      interval: 30s
      count: 5
      successCondition: result[0] >= 0.95
      provider:
        prometheus:
          # With no `address`, the query goes to the controller's --prometheus-address.
          query: |
            sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}", code!~"5.."}[1m]))
            /
            sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}"}[1m]))
    - name: panics
      interval: 30s
      count: 5
      successCondition: result[0] == 0
      provider:
        prometheus:
          query: sum(panics_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}"})
