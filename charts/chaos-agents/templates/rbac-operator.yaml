apiVersion: v1
kind: ServiceAccount
metadata:
  name: chaos-agents
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chaos-agents
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [chaos-agents, chaos-agents-scraper], verbs: [get, patch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [chaos-agents-stop], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chaos-agents
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: chaos-agents}
{{ include "chaos-agents.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chaos-agents
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
rules:
  # It removes the annotations that it has acted on. Nobody can change a spec.
  - {apiGroups: [chaosagents.dev], resources: [faultcampaigns], verbs: [get, list, watch, patch]}
  - {apiGroups: [chaosagents.dev], resources: [faultcampaigns/status], verbs: [patch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  # To check who asks for the metrics.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [chaos-agents]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chaos-agents
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: chaos-agents}
{{ include "chaos-agents.subjects" . }}
---
# What a run needs in its campaign's namespace. The admission policy chaos-agents narrows the writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chaos-agents-runs
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [services], verbs: [get, create, deletecollection]}
  - {apiGroups: [""], resources: [events], verbs: [list, create]}
  {{- if .Values.rbac.ghostResponse }}
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  - {apiGroups: [""], resources: [services], verbs: [list]}
  {{- end }}
  - {apiGroups: [batch], resources: [jobs], verbs: [create, deletecollection]}
  # Some clusters ask for this before an object may hold up its owner's deletion.
  - {apiGroups: [chaosagents.dev], resources: [faultcampaigns/finalizers], verbs: [update]}
{{- range .Values.rbac.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if . }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: chaos-agents-runs
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "chaos-agents.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: chaos-agents-runs}
{{ include "chaos-agents.subjects" $ }}
{{- end }}
