{{- /* RBAC cannot look at labels, so each Secret and ConfigMap that campaigns may use is granted by name. */}}
{{- range $resource, $objects := dict "secrets" .Values.rbac.secrets "configmaps" .Values.rbac.configMaps }}
{{- $names := dict }}
{{- range $objects }}
{{- $_ := set $names (dir .) (append (get $names (dir .) | default list) (base .)) }}
{{- end }}
{{- range $namespace, $own := $names }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chaos-agents-{{ $resource }}
  namespace: {{ quote $namespace }}
  labels: {{- include "chaos-agents.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [{{ $resource }}], resourceNames: {{ toJson $own }}, verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chaos-agents-{{ $resource }}
  namespace: {{ quote $namespace }}
  labels: {{- include "chaos-agents.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: chaos-agents-{{ $resource }}}
{{ include "chaos-agents.subjects" $ }}
{{- end }}
{{- end }}
