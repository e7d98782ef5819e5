# RBAC cannot look at labels, and the right to make a Job is the right to any Secret of its namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: chaos-agents
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services, pods/eviction], operations: [CREATE, DELETE]}
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE, DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  matchConditions:
    - name: by-the-operator
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:chaos-agents'
  variables:
    - name: pod
      expression: dyn(object).spec.template.spec
  validations:
    - message: the operator may act only in a namespace with the label chaosagents.dev/enabled=true
      expression: >-
        request.operation == 'DELETE' || (has(namespaceObject.metadata.labels) &&
        namespaceObject.metadata.labels[?'chaosagents.dev/enabled'].orValue('') == 'true')
    - message: the operator may delete only what a run made
      expression: >-
        request.operation != 'DELETE' || dyn(oldObject).metadata.?labels[?'chaosagents.dev/campaign-uid'].hasValue()
    - message: the operator may only mark a wired pod, and take labels off it
      expression: >-
        request.operation != 'UPDATE' || (
        dyn(oldObject).metadata.?labels[?'chaosagents.dev/inject'].hasValue() &&
        dyn(object).spec == dyn(oldObject).spec &&
        dyn(object).metadata.?ownerReferences == dyn(oldObject).metadata.?ownerReferences &&
        dyn(object).metadata.?finalizers == dyn(oldObject).metadata.?finalizers &&
        dyn(object).metadata.labels.all(key, key == 'chaosagents.dev/suspect' ||
        dyn(oldObject).metadata.labels[?key] == dyn(object).metadata.labels[?key]) &&
        dyn(object).metadata.annotations.all(key, key == 'chaosagents.dev/isolated' ||
        dyn(oldObject).metadata.annotations[?key] == dyn(object).metadata.annotations[?key]))
    - message: the operator's Services must stay inside the cluster
      expression: >-
        request.operation != 'CREATE' || request.resource.resource != 'services' ||
        (dyn(object).spec.type == 'ClusterIP' && !has(dyn(object).spec.externalIPs))
    - message: the operator's Jobs must be unprivileged, with no token, no volume but emptyDir, and no Secret outside rbac.secrets
      expression: >-
        request.operation != 'CREATE' || request.resource.resource != 'jobs' || (
        !variables.pod.?automountServiceAccountToken.orValue(true) && !has(variables.pod.serviceAccountName) &&
        variables.pod.?volumes.orValue([]).all(v, has(v.emptyDir)) && !has(variables.pod.initContainers) &&
        !has(variables.pod.hostNetwork) && !has(variables.pod.hostPID) && !has(variables.pod.hostIPC) &&
        variables.pod.containers.all(c, !has(c.envFrom) && c.?env.orValue([]).all(e, !has(e.valueFrom)
        {{- with .Values.rbac.secrets }} ||
        (has(e.valueFrom.secretKeyRef) &&
        (namespaceObject.metadata.name + '/' + string(e.valueFrom.secretKeyRef.name)) in {{ toJson . }})
        {{- end }}) &&
        c.securityContext.runAsNonRoot && !c.securityContext.allowPrivilegeEscalation &&
        !has(c.securityContext.capabilities.add)))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: chaos-agents
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
spec:
  policyName: chaos-agents
  validationActions: [Deny]
