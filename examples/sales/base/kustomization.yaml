apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sales
resources: [namespace.yaml, analyst.yaml, specialist.yaml, dependencies.yaml]
configMapGenerator:
  # A copy of chaos_agents/demo/config/settings.yaml. The specialist reloads it, so its name needs no hash.
  - {name: specialist, files: [settings.yaml], options: {disableNameSuffixHash: true}}
patches:
  - {path: restricted.yaml, target: {kind: Deployment}}
