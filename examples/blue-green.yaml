# One preview pod is checked by a Job. After you promote it, it grows and gets all the traffic at once.
#
#   serin set image api api=api:v2
#   serin promote api
#   serin undo api                 # within a minute, switches back with no gate
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: smoke-test
spec:
  metrics:
    - name: smoke-test
      provider:
        job:
          spec:
            backoffLimit: 0
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: test
                    image: smoke-test:v1 # On a real cluster: your image.
                    args: [http://api-preview]
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector:
    app: api
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: api-preview
spec:
  selector:
    app: api
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: api
spec:
  replicas: 3
  selector:
    matchLabels:
      app: api
  template:
    metadata:
      labels:
        app: api
    spec:
      containers:
        - name: api
          image: api:v1 # On a real cluster: your image.
  strategy:
    blueGreen:
      activeService: api
      previewService: api-preview
      previewReplicaCount: 1
      prePromotionAnalysis:
        templates:
          - templateName: smoke-test
      autoPromotionEnabled: false
      scaleDownDelaySeconds: 60
