# One image serves the operator, the shims and the load. Build it from the Dockerfile.
image:
  repository: chaos-agents
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

operator:
  # A run's events are held in memory, and judging may take 1.5 GiB more.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  # For the operator's pod only. Shims and loads use the secrets of their own namespace.
  imagePullSecrets: []
  nodeSelector: {}
  tolerations: []
  # On OpenShift, set the three ids to null.
  podSecurityContext: {runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532}

# The sidecar in each agent's pod. A CPU limit would add latency to every call.
shim:
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 256Mi}

# The Job that sends a run's tasks.
load:
  resources:
    requests: {cpu: 100m, memory: 96Mi}
    limits: {memory: 512Mi}
  # A load whose pod is not running by then makes the run inconclusive.
  startWithin: 2m

runs:
  # A PersistentVolumeClaim for the runs' folders. Without one, they go with the operator's pod.
  existingClaim: ""

rbac:
  # The namespaces in which the operator may touch pods, Jobs and Services. Empty: any that opts in.
  namespaces: []
  # Whoever has the role edit or admin in a namespace may run campaigns there.
  aggregateToEdit: true
  # What campaigns may take headers and cases from, each as NAMESPACE/NAME.
  # Each also needs the label chaosagents.dev/readable=true.
  secrets: []
  configMaps: []
