apiVersion: apps/v1
kind: Deployment
metadata:
  name: chaos-agents
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
spec:
  # A second operator would take the first one's runs for interrupted.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "chaos-agents.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "chaos-agents.labels" . | nindent 8 }}
    spec:
      serviceAccountName: chaos-agents
      {{- include "chaos-agents.placement" . | nindent 6 }}
      containers:
        - name: operator
          {{- include "chaos-agents.container" . | nindent 10 }}
          command: [python, -m, chaos_agents.operator]
          env:
            - name: CHAOS_AGENTS_SETUP
              value: {{ include "chaos-agents.settings" . | fromYaml | toJson | replace "'" "''" | replace "$" "\\u0024" | squote }}
            # Without it kopf looks up the user's name, and this uid has none.
            - name: POD_ID
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- with .Values.notify.secret }}
            - name: CHAOS_AGENTS_NOTIFY_URL
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}
            {{- end }}
          ports:
            - {name: https, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /ready, port: https, scheme: HTTPS}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /ready, port: https, scheme: HTTPS}
            periodSeconds: 20
            timeoutSeconds: 10
          volumeMounts:
            - {name: runs, mountPath: /runs}
      volumes:
        - name: runs
          {{- with (include "chaos-agents.storage" . | fromYaml).claim }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {{ .Values.runs.emptyDir | default dict | toJson }}
          {{- end }}
