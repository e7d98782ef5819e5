{{/*
Where runs are kept: `claim` names one, and `isOwn` says that the chart makes it. With no claim, `advice` says what to set.
A claim that no class would serve would keep the operator from starting, so there it gets an emptyDir.
*/}}
{{- define "chaos-agents.storage" -}}
{{- $runs := .Values.runs }}
{{- $lost := "Runs are lost when the operator's pod is replaced" }}
{{- if $runs.existingClaim }}
claim: {{ quote $runs.existingClaim }}
{{- else if $runs.emptyDir }}
advice: {{ $lost }}. To keep them, remove the chart's runs.emptyDir.
{{- else }}
{{- /* `helm template` sees no cluster, and takes a default class for granted. */}}
{{- $isServed := or $runs.storageClass (not (lookup "v1" "Namespace" "" "kube-system")) }}
{{- $isServed = or $isServed (lookup "v1" "PersistentVolumeClaim" .Release.Namespace "chaos-agents-runs") }}
{{- $classes := list }}
{{- range (lookup "storage.k8s.io/v1" "StorageClass" "" "").items }}
{{- $classes = append $classes .metadata.name }}
{{- $isServed = or $isServed (eq (dig "metadata" "annotations" "storageclass.kubernetes.io/is-default-class" "" .) "true") }}
{{- end }}
{{- if $isServed }}
claim: chaos-agents-runs
isOwn: true
{{- else if $classes }}
advice: {{ $lost }}, since the cluster has no default storage class. Set the chart's runs.storageClass to {{ join " or " $classes }}.
{{- else }}
advice: {{ $lost }}, since the cluster has no storage class. Set the chart's runs.existingClaim to a claim of your own.
{{- end }}
{{- end }}
{{- end }}
