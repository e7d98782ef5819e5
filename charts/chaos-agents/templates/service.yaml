apiVersion: v1
kind: Service
metadata:
  name: chaos-agents
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
spec:
  # So that it is routed by the time the operator is ready, and the very next pod gets its shim.
  publishNotReadyAddresses: true
  selector: {{- include "chaos-agents.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: metrics, port: 8080, targetPort: metrics}
