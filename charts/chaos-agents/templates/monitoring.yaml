{{- define "chaos-agents.monitoring" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "chaos-agents.labels" . | nindent 2 }}
  {{- with .Values.metrics.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- if .Values.metrics.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: chaos-agents
  {{- include "chaos-agents.monitoring" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "chaos-agents.selector" . | nindent 6 }}
  endpoints:
    - port: https
      interval: 15s
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: chaos-agents.{{ .Release.Namespace }}.svc
        ca: {secret: {name: chaos-agents, key: ca.crt}}
{{- if .Values.metrics.shims }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: chaos-agents-shims
  {{- include "chaos-agents.monitoring" . | nindent 2 }}
spec:
  namespaceSelector: {{ if .Values.rbac.namespaces }}{matchNames: {{ toJson .Values.rbac.namespaces }}}{{ else }}{any: true}{{ end }}
  selector:
    matchLabels: {chaosagents.dev/inject: "true"}
  podMetricsEndpoints:
    - port: chaos-metrics
      interval: 15s
      scheme: https
      tlsConfig:
        # A shim's own certificate is a throwaway. Its address comes from the API server.
        insecureSkipVerify: true
        cert: {secret: {name: chaos-agents-scraper, key: ca.crt}}
        keySecret: {name: chaos-agents-scraper, key: ca.key}
{{- end }}
{{- end }}
{{- if .Values.metrics.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: chaos-agents
  {{- include "chaos-agents.monitoring" . | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.metrics.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: chaos-agents-dashboard
  {{- include "chaos-agents.monitoring" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  chaos-agents.json: {{ .Files.Get "files/dashboard.yaml" | fromYaml | toJson | quote }}
{{- end }}
