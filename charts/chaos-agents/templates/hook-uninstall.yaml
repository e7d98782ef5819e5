{{- define "chaos-agents.uninstall" -}}
name: chaos-agents-uninstall
namespace: {{ .Release.Namespace | quote }}
labels: {app.kubernetes.io/name: chaos-agents, app.kubernetes.io/component: uninstall}
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
# The hook has the operator's account, and these rights on top for as long as it runs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "chaos-agents.uninstall" . | nindent 2 }}
rules:
  - {apiGroups: [apps], resources: [deployments/scale], resourceNames: [chaos-agents], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "chaos-agents.uninstall" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: chaos-agents-uninstall}
{{ include "chaos-agents.subjects" . }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "chaos-agents.uninstall" . | nindent 2 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 180
  template:
    spec:
      serviceAccountName: chaos-agents
      restartPolicy: Never
      {{- include "chaos-agents.placement" . | nindent 6 }}
      containers:
        - name: uninstall
          {{- include "chaos-agents.container" . | nindent 10 }}
          command: [python, -m, chaos_agents.operator.uninstall, {{ .Release.Namespace | quote }}]
