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
# Source: chaos-agents/templates/claim.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: chaos-agents-runs
  namespace: "chaos-agents"
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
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
  # It removes the annotations that it has acted on. Nobody can change a spec.
  - {apiGroups: [chaosagents.dev], resources: [faultcampaigns], verbs: [get, list, watch, patch]}
  - {apiGroups: [chaosagents.dev], resources: [faultcampaigns/status], verbs: [patch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  # To check who asks for the metrics.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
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
  - {apiGroups: [""], resources: [events], verbs: [list, create]}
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
# Source: chaos-agents/templates/rbac-users.yaml
# For Prometheus's account, where it has no such right yet. It shows every team's campaigns and verdicts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chaos-agents-metrics
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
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
  - {apiGroups: [""], resources: [secrets], resourceNames: [chaos-agents, chaos-agents-scraper], verbs: [get, patch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [chaos-agents-stop], verbs: [list, watch]}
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
  - {apiGroups: [""], resources: [services/proxy], resourceNames: ["https:chaos-agents:https"], verbs: [get, create]}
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
    - {name: metrics, port: 8080, targetPort: metrics}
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
          resources:
            limits:
              memory: 512Mi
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
          command: [python, -m, chaos_agents.operator]
          env:
            - name: CHAOS_AGENTS_SETUP
              value: '{"judges":[],"keepDays":30,"load":{"image":"chaos-agents:0.1.0","imagePullPolicy":"IfNotPresent","metrics":false,"resources":{"limits":{"cpu":"1","memory":"512Mi"},"requests":{"cpu":"100m","memory":"96Mi"}}},"loadPod":{"annotations":{},"labels":{},"spec":{}},"loadStartWithin":"2m","mostCampaigns":10,"mostInstances":100,"mostTasks":200000,"namespace":"chaos-agents","namespaces":[],"notifyOn":["pass","fail","inconclusive"],"prometheus":"","quotaMebibytes":1024,"runner":{"image":"chaos-agents:0.1.0","imagePullPolicy":"IfNotPresent","metrics":false,"resources":{"limits":{"cpu":"1","memory":"2Gi"},"requests":{"cpu":"100m","memory":"128Mi"}}},"runsFolder":"/runs","shim":{"image":"chaos-agents:0.1.0","imagePullPolicy":"IfNotPresent","metrics":false,"resources":{"limits":{"memory":"256Mi"},"requests":{"cpu":"20m","memory":"64Mi"}}},"storageAdvice":""}'
            # Without it kopf looks up the user's name, and this uid has none.
            - name: POD_ID
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: https, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /ready, port: https, scheme: HTTPS}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /ready, port: https, scheme: HTTPS}
            periodSeconds: 20
            timeoutSeconds: 10
          volumeMounts:
            - {name: runs, mountPath: /runs}
      volumes:
        - name: runs
          persistentVolumeClaim: {claimName: "chaos-agents-runs"}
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
    timeoutSeconds: 2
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
# Source: chaos-agents/templates/policy-authors.yaml
# The operator acts for a campaign's author, so the author must have the rights that it uses.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: chaos-agents-authors
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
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
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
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
        variables.pod.containers.all(c, !has(c.envFrom) && c.?env.orValue([]).all(e, !has(e.valueFrom)) &&
        c.securityContext.runAsNonRoot && !c.securityContext.allowPrivilegeEscalation &&
        !has(c.securityContext.capabilities.add)))
---
# Source: chaos-agents/templates/policy-authors.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: chaos-agents-authors
  labels:
    app.kubernetes.io/name: chaos-agents
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: chaos-agents-authors
  validationActions: [Deny]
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
