apiVersion: v1
kind: Pod
metadata:
  name: chaos-agents-test
  namespace: {{ .Release.Namespace | quote }}
  labels: {app.kubernetes.io/name: chaos-agents, app.kubernetes.io/component: test}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "chaos-agents.placement" . | nindent 2 }}
  containers:
    - name: test
      {{- include "chaos-agents.container" . | nindent 6 }}
      command: [python, -m, chaos_agents.operator.smoke_test, chaos-agents.{{ .Release.Namespace }}.svc, /trust/ca.crt]
      volumeMounts:
        - {name: trust, mountPath: /trust, readOnly: true}
  volumes:
    - name: trust
      secret: {secretName: chaos-agents, items: [{key: ca.crt, path: ca.crt}]}
