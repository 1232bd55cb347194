# Starts a Job for each waiting item as soon as an external scaler pushes, and never has more than 20.
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: encode
spec:
  maxReplicaCount: 20
  rollout:
    # An edit lets running Jobs finish.
    strategy: gradual
  jobTargetRef:
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: encode
            image: encode:v1
  triggers:
    - type: external-push
      metadata:
        scalerAddress: scaler.media:6000
