# For a namespace that denies traffic by default. Apply it there, with your operator's namespace in it.
# Agents keep their own egress rules: a shim calls upstreams from inside the agent's pod.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: chaos-agents-shims
spec:
  podSelector:
    matchLabels: {chaosagents.dev/inject: "true"}
  policyTypes: [Ingress]
  ingress:
    # The operator waits here until a new Service is routed.
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: chaos-agents}
      ports: [{port: 21701}]
    # `inbound` moves the agent's named port to 21701. Add whoever else may call the agent.
    - from: [{podSelector: {}}]
      ports: [{port: 21701}]
    # The runner commands the shims on 21700. The load also calls agents with no `inbound`, on their own ports.
    - from:
        - podSelector:
            matchExpressions: [{key: chaosagents.dev/campaign-uid, operator: Exists}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: chaos-agents-load
spec:
  # The runner, which the operator commands, and the load, which the runner commands.
  podSelector:
    matchExpressions: [{key: chaosagents.dev/campaign-uid, operator: Exists}]
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: chaos-agents}
        - podSelector:
            matchExpressions: [{key: chaosagents.dev/campaign-uid, operator: Exists}]
      ports: [{port: 21700}]
  # Their own namespace and DNS. Prometheus, or a judge model that runs elsewhere, needs a rule of its own.
  egress:
    - to: [{podSelector: {}}]
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
