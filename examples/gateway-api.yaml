# A canary whose traffic a gateway divides. Testers reach it by a header first, and then 5% of everyone does.
#
#   serin set image store store=store:v2
#   serin promote store                 # at each of the two pauses; or: serin abort store
apiVersion: v1
kind: Service
metadata:
  name: store-stable
spec:
  selector:
    app: store
  ports:
    - port: 80
---
apiVersion: v1
kind: Service
metadata:
  name: store-canary
spec:
  selector:
    app: store
  ports:
    - port: 80
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: store
spec:
  parentRefs:
    - name: front # On a real cluster: your Gateway.
  rules:
    - backendRefs:
        - {name: store-stable, port: 80, weight: 100}
        - {name: store-canary, port: 80, weight: 0}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: store
  annotations:
    # On a real cluster: remove both. Here no gateway runs to accept a route, or needs time to learn of it.
    serin.dev/verify-weights: "false"
    serin.dev/drain-seconds: "1"
spec:
  replicas: 4
  selector:
    matchLabels:
      app: store
  template:
    metadata:
      labels:
        app: store
    spec:
      containers:
        - name: store
          image: store:v1 # On a real cluster: your image.
  strategy:
    canary:
      stableService: store-stable
      canaryService: store-canary
      trafficRouting:
        managedRoutes:
          - name: testers
        plugins:
          argoproj-labs/gatewayAPI:
            httpRoute: store
      steps:
        - setCanaryScale: {replicas: 1}
        - setHeaderRoute:
            name: testers
            match:
              - headerName: X-Tester
                headerValue: {exact: "yes"}
        - pause: {}
        - setCanaryScale: {matchTrafficWeight: true}
          setWeight: 5
        - pause: {}
