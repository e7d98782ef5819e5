{{- if (include "chaos-agents.storage" . | fromYaml).isOwn }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: chaos-agents-runs
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.runs.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.runs.size | default "10Gi" }}}
{{- end }}
