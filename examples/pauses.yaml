# A canary with no analysis: you look at the new version, and say when it may go on.
#
#   serin set image blog blog=blog:v2
#   serin promote blog                  # once it has paused; or: serin abort blog
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: blog
spec:
  replicas: 5
  selector:
    matchLabels:
      app: blog
  template:
    metadata:
      labels:
        app: blog
    spec:
      containers:
        - name: blog
          image: blog:v1 # On a real cluster: your image.
  strategy:
    canary:
      steps:
        - setWeight: 20 # One pod of the five.
        - pause: {} # Until `serin promote`.
        - setWeight: 60
        - pause: {duration: 5s} # On a real cluster: minutes, such as 10m.
