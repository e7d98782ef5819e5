# The operator acts for a campaign's author, so the author must have the rights that it uses.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: chaos-agents-authors
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [chaosagents.dev], apiVersions: ["*"], resources: [faultcampaigns], operations: [CREATE, UPDATE]}
  matchConditions:
    # Stopping and pausing need no more than the right to patch the campaign.
    - name: sets-it-going
      expression: >-
        request.operation == 'CREATE' ||
        ['chaosagents.dev/again', 'chaosagents.dev/approve'].exists(key,
        object.metadata.?annotations[?key].hasValue() &&
        object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) ||
        (oldObject.metadata.?annotations[?'chaosagents.dev/pause'].orValue('') == 'true' &&
        object.metadata.?annotations[?'chaosagents.dev/pause'].orValue('') != 'true')
  validations:
    - message: a campaign evicts pods, and you may not evict pods in this namespace
      reason: Forbidden
      expression: >-
        authorizer.group('').resource('pods').subresource('eviction').namespace(request.namespace).check('create').allowed()
    - message: a campaign's load is a Job, and you may not create Jobs in this namespace
      reason: Forbidden
      expression: authorizer.group('batch').resource('jobs').namespace(request.namespace).check('create').allowed()
    - message: ghostResponse relabels pods, and you may not patch pods in this namespace
      reason: Forbidden
      expression: >-
        !has(dyn(object).spec.ghostResponse) ||
        authorizer.group('').resource('pods').namespace(request.namespace).check('patch').allowed()
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: chaos-agents-authors
  labels: {{- include "chaos-agents.labels" . | nindent 4 }}
spec:
  policyName: chaos-agents-authors
  validationActions: [Deny]
