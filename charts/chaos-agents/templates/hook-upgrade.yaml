{{- define "chaos-agents.upgrade" -}}
name: chaos-agents-upgrade
labels: {app.kubernetes.io/name: chaos-agents, app.kubernetes.io/component: upgrade}
annotations:
  helm.sh/hook: pre-upgrade
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- if .Values.crds.upgrade }}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "chaos-agents.upgrade" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "chaos-agents.upgrade" . | nindent 2 }}
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [faultcampaigns.chaosagents.dev]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "chaos-agents.upgrade" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: chaos-agents-upgrade}
subjects:
  - {kind: ServiceAccount, name: chaos-agents-upgrade, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "chaos-agents.upgrade" . | nindent 2 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 2
  template:
    spec:
      serviceAccountName: chaos-agents-upgrade
      restartPolicy: Never
      {{- include "chaos-agents.placement" . | nindent 6 }}
      containers:
        - name: upgrade
          {{- include "chaos-agents.container" . | nindent 10 }}
          command: [python, -m, chaos_agents.operator.upgrade]
{{- end }}
