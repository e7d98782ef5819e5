apiVersion: v1
kind: Namespace
metadata:
  name: sales
  labels:
    chaosagents.dev/enabled: "true"
    pod-security.kubernetes.io/enforce: restricted
