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

{{/* For the operator's pod and those of the hooks. */}}
{{- define "chaos-agents.placement" -}}
enableServiceLinks: false
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values.operator $key }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
securityContext: {{- toYaml .Values.operator.podSecurityContext | nindent 2 }}
{{- end }}

{{- define "chaos-agents.container" -}}
image: {{ include "chaos-agents.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{- toYaml .Values.operator.resources | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* What chaos_agents.operator.settings reads. */}}
{{- define "chaos-agents.settings" -}}
namespace: {{ .Release.Namespace | quote }}
namespaces: {{ toJson .Values.rbac.namespaces }}
runsFolder: /runs
{{- $quota := .Values.runs.quota }}
quotaMebibytes: {{ mul (regexFind "[0-9]+" $quota) (ternary 1024 1 (hasSuffix "Gi" $quota)) }}
keepDays: {{ int .Values.runs.keepDays }}
storageAdvice: {{ (include "chaos-agents.storage" . | fromYaml).advice | default "" | quote }}
judges: {{ .Values.judges | default list | toJson }}
mostInstances: {{ int .Values.limits.instances }}
mostCampaigns: {{ int .Values.limits.campaigns }}
mostTasks: {{ int .Values.limits.tasks }}
prometheus: {{ quote .Values.prometheus.url }}
notifyOn: {{ toJson .Values.notify.verdicts }}
loadPod: {{ toJson .Values.load.pod }}
loadStartWithin: {{ .Values.load.startWithin }}
{{- /* `helm upgrade --reuse-values` brings no `runner`. Runs then get what they had in the operator. */}}
{{- range $name := list "shim" "runner" "load" }}
{{ $name }}:
  image: {{ include "chaos-agents.image" $ | quote }}
  imagePullPolicy: {{ $.Values.image.pullPolicy }}
  resources: {{ (get $.Values $name | default $.Values.operator).resources | toJson }}
  metrics: {{ and (eq $name "shim") $.Values.metrics.shims }}
{{- end }}
{{- end }}
