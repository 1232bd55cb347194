# A tenant of Mimir, behind a gateway that asks for an OAuth 2 token.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: prometheus-auth
  annotations:
    serin.dev/no-data: wait
spec:
  args:
    - name: hash
    - name: namespace
    - name: address
      value: https://mimir.example.com/prometheus
    - name: token-url
      value: https://login.example.com/oauth2/token
    - name: client-secret
      valueFrom:
        secretKeyRef:
          name: prometheus-client
          key: secret
  metrics:
    - name: success-rate
      interval: 1m
      count: 5
      successCondition: result[0] >= 0.95
      provider:
        prometheus:
          address: "{{args.address}}"
          headers:
            - key: X-Scope-OrgID
              value: shop
          authentication:
            # Or `basicAuth: {username, password}`, or for Amazon's managed Prometheus `sigv4: {region}`.
            oauth2:
              tokenUrl: "{{args.token-url}}"
              clientId: serin
              clientSecret: "{{args.client-secret}}"
              scopes: [metrics.read]
          query: |
            sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}", code!~"5.."}[1m]))
            /
            sum(rate(http_requests_total{namespace="{{args.namespace}}", rollouts_pod_template_hash="{{args.hash}}"}[1m]))
---
# On a real cluster: create this outside version control.
apiVersion: v1
kind: Secret
metadata:
  name: prometheus-client
stringData:
  secret: replace-me
