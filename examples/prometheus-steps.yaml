# A canary that goes on only while Prometheus says that its requests succeed. `serin demo` runs this one.
#
#   serin set image web web=web:v2            # is promoted
#   serin set image web web=web:v3-errors30   # is aborted
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: success-rate
  annotations:
    serin.dev/no-data: wait # For the first requests. Argo Rollouts ignores this.
spec:
  args:
    - name: hash
    - name: namespace
  metrics:
    - name: success-rate
      initialDelay: 3s # On a real cluster: two scrapes or more, such as 1m.
      interval: 2s # On a real cluster: one scrape or more, such as 30s.
      count: 3
      failureLimit: 1 # The second failure aborts the update.
      successCondition: result[0] >= 0.95
      provider:
        prometheus:
          # With no `address`, the query goes to the controller's --prometheus-address.
          # On a real cluster: your metric and labels.
          # `> 0` makes "no requests yet" an empty result. Without the annotation, 0/0 would count as a failure.
          query: |
            sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}", code!~"5.."}[1m]))
            /
            (sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}"}[1m])) > 0)
---
# The controller adds a pod template hash to each selector, so that each Service reaches one version.
apiVersion: v1
kind: Service
metadata:
  name: web-stable
spec:
  selector:
    app: web
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: web-canary
spec:
  selector:
    app: web
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
spec:
  replicas: 5
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: web:v1 # On a real cluster: your image.
  strategy:
    canary:
      stableService: web-stable
      canaryService: web-canary
      steps:
        - setWeight: 20
        - analysis:
            templates:
              - templateName: success-rate
            args:
              - name: hash
                valueFrom:
                  podTemplateHashValue: Latest
              - name: namespace
                valueFrom:
                  fieldRef: {fieldPath: metadata.namespace}
        - setWeight: 60
        - analysis:
            templates:
              - templateName: success-rate
            args:
              - name: hash
                valueFrom:
                  podTemplateHashValue: Latest
              - name: namespace
                valueFrom:
                  fieldRef: {fieldPath: metadata.namespace}
