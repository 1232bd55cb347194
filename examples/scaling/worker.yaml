# Queue workers that finish their message before they go. The image is of scaling/examples/worker.rs.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  strategy:
    canary:
      steps:
        - setWeight: 50
        - pause: {}
  template:
    metadata:
      labels:
        app: web
        serin.dev/drain: "true"
      annotations:
        serin.dev/drain-port: "8080"
        serin.dev/drain-deadline: 4h
    spec:
      containers:
        - name: web
          image: worker:v1
          env:
            - {name: REDIS_URL, value: "redis://queue:6379"}
            - {name: STATE_FILE, value: /state/intake}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          readinessProbe:
            httpGet: {path: /ready, port: 8080}
            periodSeconds: 1
          volumeMounts:
            - {name: state, mountPath: /state}
      volumes:
        - {name: state, emptyDir: {}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: web
spec:
  scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web}
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        threshold: "5"
        query: sum(redis_key_size{key="waiting"})
