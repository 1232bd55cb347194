# Sizes the Deployment gpu-test so that its GPUs are 80% busy, by the series of NVIDIA's DCGM exporter.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: gpu-test
spec:
  scaleTargetRef:
    name: gpu-test
  # With no pods there is no series, so nothing would wake it.
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      # The query gives a mean, not a total.
      metricType: Value
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        threshold: "0.8"
        query: avg(DCGM_FI_PROF_GR_ENGINE_ACTIVE{container="gpu-test"})
