# What the restricted Pod Security level asks of every pod. With process control, the shim takes this uid.
- op: add
  path: /spec/template/spec/securityContext
  value: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
- op: add
  path: /spec/template/spec/automountServiceAccountToken
  value: false
