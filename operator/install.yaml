# Generated from charts/chaos-agents by `make generate`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: chaos-agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: chaos-agents/templates/rbac-operator.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chaos-agents
  namespace: "chaos-agents"
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
---
# Source: chaos-agents/templates/secret.yaml
# The operator puts its CA here at its first start. Helm would make a new one at each upgrade.
apiVersion: v1
kind: Secret
metadata:
  name: chaos-agents
  namespace: "chaos-agents"
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
type: Opaque
---
# Source: chaos-agents/templates/rbac-operator.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chaos-agents
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [chaosagents.dev], resources: [faultcampaigns], verbs: [get, list, watch]}
  - {apiGroups: [chaosagents.dev], resources: [faultcampaigns/status], verbs: [patch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [chaos-agents]
    verbs: [get, patch]
---
# Source: chaos-agents/templates/rbac-operator.yaml
# What a run needs in its campaign's namespace. The admission policy chaos-agents narrows the writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chaos-agents-runs
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [services], verbs: [get, create, deletecollection]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create, deletecollection]}
  # Some clusters ask for this before an object may hold up its owner's deletion.
  - {apiGroups: [chaosagents.dev], resources: [faultcampaigns/finalizers], verbs: [update]}
---
# Source: chaos-agents/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chaos-agents-user
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [chaosagents.dev]
    resources: [faultcampaigns]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# Source: chaos-agents/templates/rbac-operator.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chaos-agents
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: chaos-agents}
subjects:
  - {kind: ServiceAccount, name: chaos-agents, namespace: "chaos-agents"}
---
# Source: chaos-agents/templates/rbac-operator.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chaos-agents-runs
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: chaos-agents-runs}
subjects:
  - {kind: ServiceAccount, name: chaos-agents, namespace: "chaos-agents"}
---
# Source: chaos-agents/templates/rbac-operator.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chaos-agents
  namespace: "chaos-agents"
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [chaos-agents], verbs: [get, patch]}
---
# Source: chaos-agents/templates/rbac-users.yaml
# The way to the operator is open to all. A run comes only for the token in its campaign's status.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chaos-agents-fetch
  namespace: "chaos-agents"
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [""], resources: [services/proxy], resourceNames: ["https:chaos-agents:https"], verbs: [get]}
---
# Source: chaos-agents/templates/rbac-operator.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chaos-agents
  namespace: "chaos-agents"
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: chaos-agents}
subjects:
  - {kind: ServiceAccount, name: chaos-agents, namespace: "chaos-agents"}
---
# Source: chaos-agents/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chaos-agents-fetch
  namespace: "chaos-agents"
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: chaos-agents-fetch}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# Source: chaos-agents/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: chaos-agents
  namespace: "chaos-agents"
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
spec:
  # So that it is routed by the time the operator is ready, and the very next pod gets its shim.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
  ports:
    - {name: https, port: 443, targetPort: https}
---
# Source: chaos-agents/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chaos-agents
  namespace: "chaos-agents"
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
spec:
  # A second operator would take the first one's runs for interrupted.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: chaos-agents
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: chaos-agents
        app.kubernetes.io/component: operator
        app.kubernetes.io/version: "0.1.0"
    spec:
      serviceAccountName: chaos-agents
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsUser: 65532
      containers:
        - name: operator
          image: "chaos-agents:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [python, -m, chaos_agents.operator]
          env:
            - name: CHAOS_AGENTS_SETUP
              value: '{"load":{"image":"chaos-agents:0.1.0","imagePullPolicy":"IfNotPresent","resources":{"limits":{"memory":"512Mi"},"requests":{"cpu":"100m","memory":"96Mi"}}},"loadStartWithin":"2m","namespace":"chaos-agents","runsFolder":"/runs","shim":{"image":"chaos-agents:0.1.0","imagePullPolicy":"IfNotPresent","resources":{"limits":{"memory":"256Mi"},"requests":{"cpu":"20m","memory":"64Mi"}}}}'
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
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 100m
              memory: 256Mi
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
          emptyDir: {}
---
# Source: chaos-agents/templates/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: chaos-agents
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
webhooks:
  - name: inject.chaosagents.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    # While the operator is down, pods start without a shim. A campaign then says so.
    failurePolicy: Ignore
    timeoutSeconds: 5
    # The operator adds caBundle.
    clientConfig:
      service: {name: chaos-agents, namespace: "chaos-agents", path: /inject}
    namespaceSelector:
      matchLabels: {chaosagents.dev/enabled: "true"}
    objectSelector:
      matchLabels: {chaosagents.dev/inject: "true"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
---
# Source: chaos-agents/templates/policy.yaml
# RBAC cannot look at labels, and the right to make a Job is the right to any Secret of its namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: chaos-agents
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services, pods/eviction], operations: [CREATE, DELETE]}
      - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE, DELETE]}
  matchConditions:
    - name: by-the-operator
      expression: request.userInfo.username == 'system:serviceaccount:chaos-agents:chaos-agents'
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
    - message: the operator's Services must stay inside the cluster
      expression: >-
        request.operation != 'CREATE' || request.resource.resource != 'services' ||
        (dyn(object).spec.type == 'ClusterIP' && !has(dyn(object).spec.externalIPs))
    - message: the operator's Jobs must be unprivileged, with no token, volume or Secret outside rbac.secrets
      expression: >-
        request.operation != 'CREATE' || request.resource.resource != 'jobs' || (
        !variables.pod.?automountServiceAccountToken.orValue(true) && !has(variables.pod.serviceAccountName) &&
        !has(variables.pod.volumes) && !has(variables.pod.initContainers) &&
        !has(variables.pod.hostNetwork) && !has(variables.pod.hostPID) && !has(variables.pod.hostIPC) &&
        variables.pod.containers.all(c, !has(c.envFrom) && c.?env.orValue([]).all(e, !has(e.valueFrom)) &&
        c.securityContext.runAsNonRoot && !c.securityContext.allowPrivilegeEscalation &&
        !has(c.securityContext.capabilities.add)))
---
# Source: chaos-agents/templates/policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: chaos-agents
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: chaos-agents
  validationActions: [Deny]
