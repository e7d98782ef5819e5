{{/* Names are fixed, not the release's: a second operator would fight the first, so Helm must refuse it. */}}

{{- define "chaos-agents.selector" -}}
app.kubernetes.io/name: chaos-agents
app.kubernetes.io/component: operator
{{- end }}

{{- define "chaos-agents.labels" -}}
{{ include "chaos-agents.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "chaos-agents.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "chaos-agents.subjects" -}}
subjects:
  - {kind: ServiceAccount, name: chaos-agents, namespace: {{ .Release.Namespace | quote }}}
{{- end }}

{{/* What chaos_agents.operator.settings reads. */}}
{{- define "chaos-agents.settings" -}}
namespace: {{ .Release.Namespace | quote }}
runsFolder: /runs
loadStartWithin: {{ .Values.load.startWithin }}
{{- range $name := list "shim" "load" }}
{{ $name }}:
  image: {{ include "chaos-agents.image" $ | quote }}
  imagePullPolicy: {{ $.Values.image.pullPolicy }}
  resources: {{ (get $.Values $name).resources | toJson }}
{{- end }}
{{- end }}
