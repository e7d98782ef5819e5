apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: chaos-agents
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
webhooks:
  - name: inject.chaosagents.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    # While the operator is down, pods start without a shim. A campaign then says so.
    failurePolicy: Ignore
    timeoutSeconds: 2
    # The operator adds caBundle.
    clientConfig:
      service: {name: chaos-agents, namespace: {{ .Release.Namespace | quote }}, path: /inject}
    namespaceSelector:
      matchLabels: {chaosagents.dev/enabled: "true"}
      {{- with .Values.rbac.namespaces }}
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
      {{- end }}
    objectSelector:
      matchLabels: {chaosagents.dev/inject: "true"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
