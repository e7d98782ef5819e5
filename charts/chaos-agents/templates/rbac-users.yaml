apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chaos-agents-user
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregateToEdit }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    {{- end }}
rules:
  - apiGroups: [chaosagents.dev]
    resources: [faultcampaigns]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# For Prometheus's account, where it has no such right yet. It shows every team's campaigns and verdicts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chaos-agents-metrics
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
---
# The way to the operator is open to all. A run comes only for the token in its campaign's status.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chaos-agents-fetch
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [services/proxy], resourceNames: ["https:chaos-agents:https"], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chaos-agents-fetch
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: chaos-agents-fetch}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
