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
      enableServiceLinks: false
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values.operator $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      securityContext: {{- toYaml .Values.operator.podSecurityContext | nindent 8 }}
      containers:
        - name: operator
          image: {{ include "chaos-agents.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [python, -m, chaos_agents.operator]
          env:
            - name: CHAOS_AGENTS_SETUP
              value: {{ include "chaos-agents.settings" . | fromYaml | toJson | squote }}
            # Without it kopf looks up the user's name, and this uid has none.
            - name: POD_ID
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: https, containerPort: 8443}
          startupProbe:
            httpGet: {path: /ready, port: https, scheme: HTTPS}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /ready, port: https, scheme: HTTPS}
            periodSeconds: 20
            timeoutSeconds: 10
          resources: {{- toYaml .Values.operator.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: runs, mountPath: /runs}
      volumes:
        - name: runs
          {{- with .Values.runs.existingClaim }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
