# The operator puts its CA here at its first start. Helm would make a new one at each upgrade.
apiVersion: v1
kind: Secret
metadata:
  name: chaos-agents
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
type: Opaque
{{- if .Values.metrics.shims }}
---
# The operator puts the client certificate here with which Prometheus reads the shims' metrics.
apiVersion: v1
kind: Secret
metadata:
  name: chaos-agents-scraper
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
type: Opaque
{{- end }}
