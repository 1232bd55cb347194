# Café shop
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
  labels:
    argo-rollouts.argoproj.io/controller-instance-id: nobody
  annotations:
    released: 2026-03-01
    window: 1:30
    note: |
      Café
      au lait
spec:
  replicas: 2
  paused: no
  progressDeadlineSeconds: 1e3
  selector:
    matchLabels: &labels
      app: web
  template:
    metadata:
      labels:
        <<: *labels
        tier: front
    spec:
      nodeSelector: *labels
      containers:
        - name: web
          image: web:v1
          resources:
            limits: {cpu: 0.5, memory: 1_000_000}
      volumes:
        - name: keys
          secret: {secretName: keys, defaultMode: 0644, optional: on}
  strategy:
    canary:
      stableService: web
      steps:
        - setWeight: 0x14
        - pause: {duration: 60}
        - analysis:
            templates: [templateName: health]
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  clusterIP: None
  selector: {app: web}
---
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: health
  labels:
    argo-rollouts.argoproj.io/controller-instance-id: nobody
spec:
  metrics:
    - name: health
      provider:
        web:
          url: http://web/health
          method: POST
          # The CRD takes any value here.
          jsonBody:
            booleans: [y, Y, N, Yes, yEs, OFF, oN, TRUE, tRue]
            whole: [0o644, 0O7, 08, -007, 0X1f, -0x1F, 0x-1, 0b101, 1_, _1, +1, -0, 0x, 9223372036854775807]
            fractions: [09.5, 1__0.5, +.5, .5, ._5, 5., 1.0, 1.10, 1.5e-3, 12e03, 1e21, 1e999, 1e, +inf, nan]
            others: [~, Null, nUll, =, 190:20:30, 2001-12-14T21:59:43.10-05:00, !!str 1, !!float 3, !!binary aGk=]
            keys: {1: a, y: b, 1.50: c, 0x10: d, "<<": e}
            merged: {p: 1, <<: [{p: 2, q: 2}, {p: 3, r: 3}], q: 1}
