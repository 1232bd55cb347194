# Serin's chart. docs/install.md explains the choices; every value is described here.

image:
  # A released chart names its own image. From a checkout, build the Dockerfile and name the result here.
  repository: serin
  # Empty means the chart's appVersion.
  tag: ""
  # Such as sha256:...; it takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
# Such as [{name: registry-credentials}].
imagePullSecrets: []

crds:
  # Turn this off where Argo Rollouts' CRDs are installed, and in every release but one.
  install: true
  # Deleting a CRD deletes every Rollout and its pods, so `helm uninstall` leaves them.
  keep: true

# Pods for each instance. Without shards one leads and the others stand by.
replicas: 2
# Split the namespaces into this many shards (up to 128), which the replicas share. 0 turns sharding off.
shards: 0

# One Deployment for each entry. An empty id serves the objects that have no instance id label.
# An entry may have its own replicas, shards, resources and extraArgs.
instances:
  - id: ""

# Serve only the release's namespace, with a Role in place of a ClusterRole.
namespaced: false

leaderElection:
  # Off needs replicas: 1 and shards: 0, and then an upgrade stops the old pod first.
  enabled: true
  # Where the Leases are; empty means the release's namespace. If Argo Rollouts is installed, this must be its
  # namespace, or both will lead.
  namespace: ""
  # Refuses to start pods while another namespace has a live Lease of the same name. Helm then lists all Leases.
  refuseRivals: true
  # Also hold the Lease that Argo Rollouts v1.9 uses for every id. Only for a release with one instance.
  unsuffixed: false
  # How long the objects of a dead replica wait.
  leaseDuration: 15s
  # How long a replica goes on writing when it cannot renew.
  renewDeadline: 10s
  # The time between renewals.
  retryPeriod: 2s

controller:
  # Requests a second to the API server, for each replica.
  qps: 40
  # Requests that may be sent at once after a quiet time.
  burst: 80
  # For Prometheus metrics that name no address.
  prometheusAddress: ""
  # What an empty or NaN result is, unless its template says: wait, pause, fail or pass. Empty lets the conditions decide.
  noData: ""
  # How long `wait` waits before the update is paused. Empty means 10m.
  noDataPatience: ""
  # All that analyses and triggers may reach, such as [prometheus.monitoring:9090, "*.datadoghq.com", 10.1.0.0/16].
  # Empty means any address that is not link-local or a cloud's metadata service. See docs/tenants.md.
  allowedDestinations: []
  # Lets web metrics, metrics-api triggers and tenants' notifications reach the controller's own pod, sidecars included.
  allowLoopback: false
  # The AWS profiles and role ARNs that a metric's sigv4 may name. A final * matches any suffix.
  allowedAwsIdentities: []
  # A Secret in the release's namespace, whose key credentials.yaml lists credentials that tenants use but cannot read.
  providerCredentialsSecret: ""
  # Where the Secrets of Datadog, New Relic and InfluxDB are. Empty means the release's namespace.
  providerSecretsNamespace: ""
  # Use ClusterAnalysisTemplates whatever their instance id, as while namespaces are moved from Argo Rollouts.
  shareClusterTemplates: false
  # Verifies ALB weights and targets with AWS. The service account then needs an IAM role.
  awsVerifyTargetGroup: false
  # error, warn, info, debug or trace.
  logLevel: info
  # text or json.
  logFormat: text

jobset:
  # Runs JobSets, and the serin/jobset analysis provider. Stop any other JobSet controller first.
  enabled: false
  # Turn this off to keep upstream's CRD, which has no separate budgets, and in every release but one.
  installCRDs: true

scaling:
  # Runs ScaledObjects and ScaledJobs, and drains busy pods. Off, it costs nothing and has no rights.
  enabled: false
  # Turn this off where KEDA's CRDs are installed, and in every release but one.
  installCRDs: true
  # Serve the ScaledObjects and ScaledJobs of these namespaces only, and leave the others to KEDA. Empty means all.
  namespaces: []
  # Replace every HorizontalPodAutoscaler of KEDA's. Off, each ScaledObject has to ask with serin.dev/take-over.
  takeOver: false
  # The admission policy that keeps opted-in pods until they are released. It needs Kubernetes 1.30.
  guard: true
  # Where a ClusterTriggerAuthentication's Secrets are. Empty means the release's namespace.
  clusterObjectNamespace: ""

notifications:
  # The data of argo-rollouts-notification-configmap: services, templates, triggers and subscriptions. Empty leaves
  # that ConfigMap to you, as its Secret always is. See docs/notifications.md.
  config: {}
  # Also honours a ConfigMap and Secret of those names in each Rollout's own namespace.
  selfService: false

dashboard:
  # Serves the web dashboard, at /rollouts/ on port 3100 of a Service of its own. It has no rights, and acts with each
  # visitor's token. See docs/dashboard.md.
  enabled: false
  replicas: 1
  # The names under which browsers reach it, such as [rollouts.example.com]. localhost always works.
  hosts: []
  # Empty serves it at /.
  rootPath: rollouts
  # How many tokens may be in use at once, for each replica.
  maxVisitors: 50
  # Each visitor who sees the whole fleet has a table of it.
  resources:
    requests:
      cpu: 20m
      memory: 64Mi
    limits:
      memory: 1Gi
  # The controller's podLabels and podAnnotations are not given to these pods. Its nodeSelector and tolerations are.
  podLabels: {}
  podAnnotations: {}

rbac:
  # Off leaves the service account's rights to you.
  create: true
  # Lets whoever has Kubernetes' view, edit or admin role read or write Rollouts, Experiments, runs and templates.
  extendUserRoles: true
  # Lets analyses and triggers take values from Secrets in their own namespace, and Datadog, New Relic and InfluxDB
  # find their keys. Serin lists none but that of notifications.
  readSecrets: true
  # Lets canaryMetadata, stableMetadata and their blue-green twins reach running pods.
  updatePods: true
  # For restartAt.
  evictPods: true
  # For the job provider.
  runJobs: true
  # For workloadRef: reads Deployments and PodTemplates, and scales Deployments down.
  useWorkloads: true
  # The traffic routers whose objects it may read and write. Leave out those that you do not use.
  routers: [gatewayAPI, istio, nginx, alb, traefik, smi, apisix]

serviceAccount:
  # Off uses an account that exists.
  create: true
  # Empty means the release's full name.
  name: ""
  annotations: {}

pprof:
  # Profiles on the pod's loopback port 6060, for `kubectl port-forward`.
  enabled: false
  # Also take a CPU profile whenever the CPU limit throttles the controller.
  onThrottling: false

metrics:
  # Series for each Rollout, run and template. Off makes a scrape of a large fleet far cheaper.
  perObject: true
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    # For the Prometheus resource's serviceMonitorSelector.
    labels: {}
  alerts:
    # They rely on the labels that the ServiceMonitor gives.
    enabled: false
    # For the Prometheus resource's ruleSelector.
    labels: {}
  dashboard:
    # A ConfigMap for Grafana's sidecar.
    enabled: false
    labels:
      grafana_dashboard: "1"

# The limit suits 10,000 Rollouts. Size it for the whole fleet even with shards, since the last replica gets all.
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

podDisruptionBudget:
  # Made only for an instance with more than one replica.
  enabled: true
  maxUnavailable: 1

# Each instance's pods are spread over these node labels.
spread:
  - topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
  - topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: ScheduleAnyway

# These two meet the `restricted` Pod Security Standard. On OpenShift, set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Further flags of `serin controller`.
extraArgs: []
# These go into the pod template as they are.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# Takes the place of the release's name in the names of objects.
fullnameOverride: ""
