apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - target: {kind: Deployment, name: analyst}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/command/2, value: chaos_agents.demo.hardened.analyst}
  - target: {kind: Deployment, name: specialist}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/command/2, value: chaos_agents.demo.hardened.specialist}
