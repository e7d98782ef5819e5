# One image serves the operator, the shims, the runner and the load. Build it from the Dockerfile.
image:
  repository: chaos-agents
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

operator:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}
  # For the operator's pod only. Shims and loads use the secrets of their own namespace.
  imagePullSecrets: []
  nodeSelector: {}
  tolerations: []
  # On OpenShift, set the three ids to null.
  podSecurityContext: {runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532}

# The sidecar in each agent's pod. A CPU limit would add latency to every call, so it gets one only where
# its agent has one: the same, up to 500m.
shim:
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 256Mi}

# The Job that executes and judges a run. It holds the run's tasks and calls in memory.
runner:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {cpu: "1", memory: 2Gi}

# The Job that sends a run's tasks.
load:
  resources:
    requests: {cpu: 100m, memory: 96Mi}
    limits: {cpu: "1", memory: 512Mi}
  # A runner or a load whose pod is not running by then makes the run inconclusive.
  startWithin: 2m
  # For its pods and the runner's, such as `labels: {sidecar.istio.io/inject: "false"}` or `spec: {nodeSelector: ...}`.
  pod:
    labels: {}
    annotations: {}
    spec: {}

# What no team can exceed.
limits:
  # Pods with a fault at one time, in all campaigns of a namespace together.
  instances: 100
  # Campaigns that run or pause at one time, in each namespace. Others wait.
  campaigns: 10
  # The tasks that one campaign plans.
  tasks: 200000

# The judge models that campaigns may call outside their own namespace, such as https://api.openai.com/v1.
# An address with no path allows the whole server.
judges: []

runs:
  # Of the claim chaos-agents-runs, which `helm uninstall` keeps. Allow one quota for each namespace.
  size: 10Gi
  # Default: the cluster's default class.
  storageClass: ""
  # A PersistentVolumeClaim of your own, in place of that one.
  existingClaim: ""
  # With any setting here, such as `sizeLimit: 2Gi`, there is no claim, and runs go with the operator's pod.
  emptyDir: {}
  # For each namespace, in Mi or Gi. Its oldest runs make room, and then its largest live one is stopped.
  quota: 1Gi
  keepDays: 30

prometheus:
  # The server that abortWhen.prometheus asks, such as http://prometheus.monitoring:9090.
  # Each run asks it from its own namespace, so teams can see this address. Put no credential in it.
  url: ""

metrics:
  # Each shim shows its counts on port 21703, to the holder of the Secret chaos-agents-scraper.
  shims: false
  # These two need the Prometheus Operator. With `shims`, the first also makes a PodMonitor.
  serviceMonitor: false
  alerts: false
  # A ConfigMap with the label grafana_dashboard, which Grafana's sidecar loads.
  dashboard: false
  # On all of these, such as `release: kube-prometheus-stack`.
  labels: {}

notify:
  # A Secret beside the operator. The end of each run is posted to the address in its key `url`.
  secret: ""
  verdicts: [pass, fail, inconclusive]

crds:
  # A hook upgrades the CRD before each `helm upgrade`. It may change that CRD alone, and only meanwhile.
  upgrade: true

rbac:
  # The namespaces in which the operator may touch pods, Jobs and Services. Empty: any that opts in.
  namespaces: []
  # Whoever has the role edit or admin in a namespace may run campaigns there.
  aggregateToEdit: true
  # Lets the operator relabel wired pods, for ghostResponse.
  ghostResponse: false
  # What campaigns may take headers and cases from, each as NAMESPACE/NAME.
  # Each also needs the label chaosagents.dev/readable=true.
  secrets: []
  configMaps: []
